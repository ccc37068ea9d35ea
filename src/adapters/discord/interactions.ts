import { setTimeout as sleep } from "node:timers/promises";
import {
  type APIInteraction,
  type APIInteractionResponse,
  ApplicationCommandType,
  InteractionType,
  MessageFlags,
  ApplicationCommandOptionType as OptionType,
  type REST,
  InteractionResponseType as Response,
  Routes,
} from "discord.js";
import type { CommandInfo, Incoming } from "../adapter.ts";
import { CHAT_PREFIX } from "./api.ts";
import { toAttachment } from "./attachments.ts";
import { choices, formOf, submittedText } from "./commands.ts";
import { toSender } from "./messages.ts";
import type { Reader } from "./reader.ts";
import { plainMessage, type Sender } from "./sender.ts";

/**
 * How long the acknowledgement waits for the host to store or refuse a command. It has to wait, because it tells the
 * user that the command was accepted and decides whether the reply is private. Discord allows 3 seconds.
 */
const RECEIPT_WAIT_MS = 2000;
const NOT_STORED_YET = "This command is not stored yet. If this notice stays and no answer comes, send it again.";

interface Parts {
  commands: readonly CommandInfo[];
  rest: REST;
  reader: Reader;
  sender: Sender;
}

export async function handleInteraction(interaction: APIInteraction, parts: Parts): Promise<void> {
  const { commands, rest } = parts;
  switch (interaction.type) {
    case InteractionType.ApplicationCommandAutocomplete: {
      const { name, options } = interaction.data;
      const typed = options.find((option) => option.type === OptionType.String)?.value ?? "";
      const command = commands.find((each) => each.name === name);
      const data = { choices: choices(command, typed) };
      return respond(rest, interaction, { type: Response.ApplicationCommandAutocompleteResult, data });
    }
    case InteractionType.ApplicationCommand: {
      if (interaction.data.type !== ApplicationCommandType.ChatInput) return;
      const { name, options, resolved } = interaction.data;
      const typed = options?.find((option) => option.type === OptionType.String)?.value ?? "";
      const attachments = resolved?.attachments && Object.values(resolved.attachments).map(toAttachment);
      return runCommand(interaction, { ...toIncoming(interaction, `/${name} ${typed}`.trim()), attachments }, parts);
    }
    case InteractionType.ModalSubmit: {
      const submitted = toIncoming(interaction, submittedText(commands, interaction.data));
      return runCommand(interaction, { ...submitted, isFromForm: true }, parts);
    }
    case InteractionType.MessageComponent: {
      const { custom_id: id } = interaction.data;
      const form = formOf(commands, id);
      if (form) return respond(rest, interaction, { type: Response.Modal, data: form });
      return pressButton(interaction, { ...toIncoming(interaction, id), isButton: true }, parts);
    }
  }
}

async function runCommand(interaction: APIInteraction, incoming: Incoming, parts: Parts): Promise<void> {
  const { rest, reader, sender } = parts;
  const original = Routes.webhookMessage(interaction.application_id, interaction.token);
  const followUp = Routes.webhook(interaction.application_id, interaction.token);
  const outcome = reader.interaction(incoming, interaction.channel?.type);
  const early = Promise.race([outcome, sleep(RECEIPT_WAIT_MS, undefined, { ref: false })]);
  const acknowledged = early.then((known) => {
    if (known && !known.notice) {
      const data = known.isTaken ? undefined : { flags: MessageFlags.Ephemeral };
      return respond(rest, interaction, { type: Response.DeferredChannelMessageWithSource, data });
    }
    // Any answer then goes to the channel instead.
    sender.deferredReplies.delete(incoming.id);
    const data = plainMessage(known?.notice ?? NOT_STORED_YET, MessageFlags.Ephemeral);
    return respond(rest, interaction, { type: Response.ChannelMessageWithSource, data });
  });
  const settled = acknowledged.catch(() => {});
  sender.deferred(incoming.id, { route: original, followUp, acknowledged: settled });

  const { isTaken, notice } = await outcome;
  if (!isTaken) sender.deferredReplies.delete(incoming.id);
  await acknowledged;
  const known = await early;
  if (known && (isTaken || notice)) return;
  // Delete a "thinking" reply that no answer will fill in, or a "not stored yet" warning that is now out of date.
  await rest.delete(original, { auth: false });
  if (notice) await tellSender(rest, interaction, notice);
}

/** A press may get no answer, so it is acknowledged without a "thinking" reply. */
async function pressButton(interaction: APIInteraction, incoming: Incoming, { rest, reader }: Parts): Promise<void> {
  const acknowledged = respond(rest, interaction, { type: Response.DeferredMessageUpdate });
  const [{ notice }] = await Promise.all([reader.interaction(incoming), acknowledged]);
  if (notice) await tellSender(rest, interaction, notice);
}

function toIncoming({ id, channel, guild_id, member, user = member?.user }: APIInteraction, text: string): Incoming {
  if (!channel || !user) throw new Error("The interaction names no channel or no user");
  return { id, chat: CHAT_PREFIX + channel.id, sender: toSender(user, member?.roles), text, isPrivate: !guild_id };
}

async function respond(rest: REST, { id, token }: APIInteraction, body: APIInteractionResponse): Promise<void> {
  await rest.post(Routes.interactionCallback(id, token), { body, auth: false });
}

async function tellSender(rest: REST, { application_id, token }: APIInteraction, notice: string): Promise<void> {
  const body = plainMessage(notice, MessageFlags.Ephemeral);
  await rest.post(Routes.webhook(application_id, token), { body, auth: false });
}
