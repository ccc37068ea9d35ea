type Schema = Record<string, unknown>;

const ALTERNATIVES = ["anyOf", "oneOf", "allOf"];
/** The values of these keywords are data, not schemas, so they are left unchanged. */
const EXAMPLES = ["default", "const", "enum", "examples"];

/** MCP allows alternatives at the top of a schema, and arrays without `items`. Providers refuse both. */
export function mendSchema({ $schema: _dialect, ...given }: Schema): { schema: Schema; isMended: boolean } {
  const whole: Schema = { properties: {}, ...given };
  const branches = ALTERNATIVES.flatMap((keyword) => given[keyword] ?? []) as Schema[];
  const rest = Object.entries(whole).filter(([keyword]) => ![...ALTERNATIVES, "not", "enum"].includes(keyword));
  // The server still checks its arguments, and tells the model what is wrong.
  const properties = Object.assign({}, ...branches.map((branch) => branch?.properties), whole.properties);
  const schema = withItems({ ...Object.fromEntries(rest), properties }) as Schema;
  return { schema, isMended: JSON.stringify(schema) !== JSON.stringify(whole) };
}

function withItems(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withItems);
  if (typeof value !== "object" || value === null) return value;
  const mended: Schema = Object.fromEntries(
    Object.entries(value).map(([key, each]) => [key, EXAMPLES.includes(key) ? each : withItems(each)]),
  );
  return [mended.type].flat().includes("array") && !mended.items ? { ...mended, items: {} } : mended;
}
