import { get, send } from "./api.js";
import { byId, draw, element, markdown } from "./dom.js";

/** Shows the form that the gateway declares for a command. Without `chat`, the goal gets a chat of its own. */
export async function openGoalForm(command, chat = `goal-${Date.now().toString(36)}`) {
  const complain = (error) => byId("goal-error").replaceChildren(...markdown(error.message));
  byId("goal-error").replaceChildren();
  byId("goal-chat").value = chat;
  byId("goal-cancel").onclick = () => byId("goal-dialog").close();
  const { commands = [] } = (await get("commands").catch(complain)) ?? {};
  const fields = commands.find(({ name }) => name === command)?.form.fields ?? [];
  draw(byId("goal-fields"), fields, () =>
    fields.map(({ label, placeholder, required = false, multiline }) => {
      // A phone's keyboard would capitalise a gate's command.
      const typing = multiline ? { rows: 3 } : { autocapitalize: "off" };
      return element(
        "label",
        {},
        label,
        element(multiline ? "textarea" : "input", { placeholder, required, ...typing }),
      );
    }),
  );
  byId("goal-form").onsubmit = async (event) => {
    event.preventDefault();
    const values = [...byId("goal-fields").querySelectorAll("input, textarea")].map(({ value }) => value.trim());
    const lines = fields.flatMap(({ prefix }, index) => (values[index] ? [prefix + values[index]] : []));
    const name = byId("goal-chat").value.trim();
    byId("goal-start").disabled = true;
    try {
      await send(name, { text: [`/${command}`, ...lines].join("\n") });
      byId("goal-form").reset();
      byId("goal-dialog").close();
      location.hash = `chat=${name.includes(":") ? name : `web:${name}`}`;
    } catch (error) {
      complain(error);
    }
    byId("goal-start").disabled = false;
  };
  byId("goal-dialog").showModal();
}
