import {
  type APIActionRowComponent,
  type APIButtonComponent,
  type APIModalInteractionResponseCallbackData,
  type APIModalSubmission,
  ButtonStyle,
  ComponentType,
  InteractionContextType,
  ApplicationCommandOptionType as OptionType,
  type RESTPostAPIChatInputApplicationCommandsJSONBody as SlashCommand,
  TextInputStyle,
} from "discord.js";
import { head } from "../../util/text.ts";
import type { Button, CommandInfo } from "../adapter.ts";

const MAX_DESCRIPTION = 100;
const MAX_CHOICES = 25;
const MAX_CHOICE = 100;
const MAX_FORM_LABEL = 45;
const MAX_BUTTON_LABEL = 80;
const BUTTONS_PER_ROW = 5;
const MAX_BUTTONS = 25;
/** Marks the `custom_id` of a button that opens a form. */
const FORM_MARK = "form:";

/** Uses no subcommands, because Discord cannot invoke a command on its own once it has subcommands. */
export function slashCommand({ name, description, argument, acceptsFile }: CommandInfo): SlashCommand {
  const options: SlashCommand["options"] = [];
  if (argument) {
    const about = head(argument.description, MAX_DESCRIPTION);
    options.push({
      type: OptionType.String,
      name: "text",
      description: about,
      autocomplete: argument.suggestions.length > 0,
    });
  }
  if (acceptsFile) options.push({ type: OptionType.Attachment, name: "file", description: "A file to go with it" });
  const contexts = [InteractionContextType.Guild, InteractionContextType.BotDM];
  return { name, description: head(description, MAX_DESCRIPTION), options, contexts };
}

/** Enter picks the first choice, so the typed text comes first. Text too long to be a choice gets no choices. */
export function choices(command: CommandInfo | undefined, typed: string): { name: string; value: string }[] {
  const start = typed.trimStart().toLowerCase();
  const matches = command?.argument?.suggestions.filter((suggestion) => suggestion.startsWith(start)) ?? [];
  if (matches.length === 0 || typed.length > MAX_CHOICE) return [];
  const values = new Set(start ? [typed, ...matches] : matches);
  return [...values].slice(0, MAX_CHOICES).map((value) => ({ name: value, value }));
}

export function buttonRows(buttons: readonly Button[] = []): APIActionRowComponent<APIButtonComponent>[] {
  // Discord refuses a whole message in which two buttons share an id.
  const byId = new Map(buttons.map((button) => [(button.opensForm ? FORM_MARK : "") + button.data, button.label]));
  const all = [...byId].slice(0, MAX_BUTTONS).map(
    ([id, label]): APIButtonComponent => ({
      type: ComponentType.Button,
      style: ButtonStyle.Secondary,
      custom_id: id,
      label: head(label, MAX_BUTTON_LABEL),
    }),
  );
  return Array.from({ length: Math.ceil(all.length / BUTTONS_PER_ROW) }, (_, row) => ({
    type: ComponentType.ActionRow,
    components: all.slice(row * BUTTONS_PER_ROW, (row + 1) * BUTTONS_PER_ROW),
  }));
}

/** The form that the button `id` opens, or undefined for an ordinary button. */
export function formOf(
  commands: readonly CommandInfo[],
  id: string,
): APIModalInteractionResponseCallbackData | undefined {
  const command = commands.find(({ name }) => id === `${FORM_MARK}/${name}` || id === FORM_MARK + name);
  if (!command?.form) return undefined;
  return {
    custom_id: command.name,
    title: head(command.form.title, MAX_FORM_LABEL),
    components: command.form.fields.map((field, index) => ({
      type: ComponentType.Label,
      label: head(field.label, MAX_FORM_LABEL),
      component: {
        type: ComponentType.TextInput,
        custom_id: String(index),
        style: field.multiline ? TextInputStyle.Paragraph : TextInputStyle.Short,
        placeholder: head(field.placeholder, MAX_DESCRIPTION),
        required: field.required ?? false,
      },
    })),
  };
}

export function submittedText(commands: readonly CommandInfo[], { custom_id, components }: APIModalSubmission): string {
  const fields = commands.find(({ name }) => name === custom_id)?.form?.fields ?? [];
  const lines = components.flatMap((part) => {
    if (part.type !== ComponentType.Label || part.component.type !== ComponentType.TextInput) return [];
    const value = part.component.value?.trim();
    return value ? [(fields[Number(part.component.custom_id)]?.prefix ?? "") + value] : [];
  });
  return `/${custom_id} ${lines.join("\n")}`.trim();
}
