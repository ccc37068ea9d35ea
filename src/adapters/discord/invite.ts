const PERMISSION_BITS = {
  viewChannel: 10n,
  sendMessages: 11n,
  attachFiles: 15n,
  readMessageHistory: 16n,
  createPublicThreads: 35n,
  sendMessagesInThreads: 38n,
  pinMessages: 51n,
};

/** The link that adds the bot to a server, with only the permissions that the bot uses. */
export function inviteLink(applicationId: string): string {
  const permissions = Object.values(PERMISSION_BITS).reduce((all, bit) => all | (1n << bit), 0n);
  const query = { client_id: applicationId, scope: "bot applications.commands", permissions: String(permissions) };
  return `https://discord.com/oauth2/authorize?${new URLSearchParams(query)}`;
}
