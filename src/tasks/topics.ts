import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import type { Incoming } from "../adapters/adapter.ts";
import type { Edit } from "../chat/edit.ts";
import { type ChatRecord, machineOf } from "../chat/record.ts";
import type { Desk } from "../features/feature.ts";
import { parseRemote } from "../forge/address.ts";
import { forge, type Repository, setRepository } from "../forge/state.ts";
import { skipDamaged } from "../store/store.ts";
import { randomId } from "../util/text.ts";
import { realPath } from "../workspace/paths.ts";
import { KEPT_CHECKOUT_MS } from "./checkout.ts";
import { tasks } from "./state.ts";
import { skipStoreError } from "./store-error.ts";

/** A /repo can fail, so the chats before the last one are kept too. */
const KEPT_SOURCES = 5;
/** Any other command, such as /digest, is not worth a clone. */
const NEED_A_CHECKOUT = ["goal", "plan", "task", "schedule", "project", "verify"];

type Typed = { name: string; argument: string } | undefined;

/**
 * With Threaded Mode, whatever is typed outside a topic opens a new one, /repo included. So a private chat's repository
 * is that of the topic in which it was last set up, and a new topic gets a checkout of it before its first work.
 */
export async function inherit(incoming: Incoming, command: Typed, desk: Desk): Promise<void> {
  const { chat, parent } = incoming;
  try {
    const record = await desk.read(chat);
    const { own } = tasks.of(record);
    if (own && !own.isTopic) return;
    if (parent && (!command || NEED_A_CHECKOUT.includes(command.name))) {
      if (isUnused(record)) await takeOver(incoming, parent, desk);
      else if (own && !own.tidyAt) await desk.update(chat, (edit) => checkOut(edit, own.parent, incoming));
    }
    if (command?.argument && ["repo", "project"].includes(command.name)) await noteSource(incoming, desk);
  } catch (error) {
    skipStoreError(error);
  }
}

function isUnused(record: ChatRecord | undefined): boolean {
  if (!record) return true;
  const { owner, root, folder, goal, turn, inbox, lifetimeTokens } = record;
  return !(
    owner ||
    root ||
    folder ||
    goal ||
    turn ||
    lifetimeTokens ||
    forge.of(record).repository ||
    inbox.some(isWork)
  );
}

function isWork({ isCommand, text }: ChatRecord["inbox"][number]): boolean {
  return !isCommand || /^\/(repo|cd|machine)\b/i.test(text);
}

async function takeOver(incoming: Incoming, parent: string, desk: Desk): Promise<void> {
  const sources = await Promise.all([...(await sourcesOf(parent, desk)), parent].map((chat) => desk.read(chat)));
  const source = sources.find((record) => forge.of(record).repository);
  const { repository } = forge.of(source);
  if (!source || !repository) return;
  const root = join(realPath(desk.settings.dataDir), "tasks", randomId());
  const path = join(root, parseRemote(repository.address, desk.settings.git).name);
  const terms = await desk.defaultsOf(repository, machineOf(source)).read().catch(skipDamaged);
  await mkdir(root, { recursive: true });
  await desk.defaultsOf({ path }).write(terms);
  await desk.update(incoming.chat, (edit) => {
    const { record } = edit;
    if (record.root) return;
    const { address, base, isPicked } = repository;
    setRepository(edit, { address, base, isPicked, path });
    Object.assign(record, { root, agent: record.agent ?? source.agent, model: record.model ?? source.model });
    checkOut(edit, parent, incoming);
  });
}

/** The /repo goes first in the inbox, and holds up the user's message until the checkout is there. */
function checkOut(edit: Edit, parent: string, { sender }: Incoming): void {
  const { repository } = forge.of(edit.record);
  if (!repository) return;
  tasks.in(edit).own = { parent, isTopic: true, tidyAt: edit.now + KEPT_CHECKOUT_MS };
  edit.queueCommand(`/repo ${addressOf(repository)}`, sender.id);
}

function addressOf({ address, base, isPicked }: Repository): string {
  return isPicked ? `${address}@${base}` : address;
}

/** Newest first. */
async function sourcesOf(parent: string, { store }: Desk): Promise<string[]> {
  return (await store.read(`topics:${parent}`, z.array(z.string())).catch(skipDamaged)) ?? [];
}

async function noteSource({ chat, parent = chat }: Incoming, desk: Desk): Promise<void> {
  const sources = await sourcesOf(parent, desk);
  // The chat itself is the source by default, so one without topics stores nothing.
  if ((sources[0] ?? parent) === chat) return;
  await desk.store.write(`topics:${parent}`, [...new Set([chat, ...sources])].slice(0, KEPT_SOURCES));
}
