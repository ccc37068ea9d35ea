/** Makes `key` the newest entry, and drops the oldest once there are more than `limit`. */
export function setRecent<Value>(values: Map<string, Value>, key: string, value: Value, limit: number): void {
  values.delete(key);
  values.set(key, value);
  const [oldest = key] = values.keys();
  if (values.size > limit) values.delete(oldest);
}
