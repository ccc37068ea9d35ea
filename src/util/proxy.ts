import http from "node:http";
import https from "node:https";
import { BlockList, isIP } from "node:net";
import { HttpsProxyAgent } from "https-proxy-agent";
import { getProxyForUrl } from "proxy-from-env";
import { SocksClient } from "socks";
import { SocksProxyAgent } from "socks-proxy-agent";
import { Agent, buildConnector, type Dispatcher, Pool, ProxyAgent, setGlobalDispatcher } from "undici";

/** Sends all of this process's HTTP and WebSocket traffic the way that the proxy variables say. */
export function useProxies(): void {
  setGlobalDispatcher(new Agent({ factory: (origin, options) => dispatcherFor(String(origin), options) }));
  const agents = new Map<string, http.Agent>();
  // grammY uses its own agent, and discord.js accepts no agent for its gateway, so patch the `request` they both call.
  for (const [client, protocol] of [
    [http, "http:"],
    [https, "https:"],
  ] as const) {
    const direct = client.request as (...given: unknown[]) => http.ClientRequest;
    client.request = (...given: unknown[]): http.ClientRequest => {
      const [options, ...rest] = given as [http.RequestOptions, ...unknown[]];
      const host = options instanceof URL ? undefined : (options.hostname ?? options.host);
      const proxy = host && proxyFor(`${protocol}//${host}:${options.port || ""}`);
      if (!proxy) return direct(...given);
      const key = `${protocol}${proxy}`;
      const agent = agents.get(key) ?? agentFor(proxy);
      agents.set(key, agent);
      return direct({ ...options, agent }, ...rest);
    };
  }
}

function proxyFor(address: string): string {
  const host = URL.parse(address)?.hostname.replace(/^\[|\]$/g, "") ?? "";
  const exempt = process.env.no_proxy?.toLowerCase().split(/[\s,;]+/) ?? [];
  return exempt.some((entry) => isExempt(host, entry)) ? "" : getProxyForUrl(address);
}

/** Matches the forms of `NO_PROXY` that curl or Go accept and `proxy-from-env` does not. */
export function isExempt(host: string, entry: string): boolean {
  if (entry === "localhost" && /^(127\.[\d.]+|::1)$/.test(host)) return true;
  const [, network = entry, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  const version = isIP(network);
  if (!version) return entry !== "" && `.${host}`.endsWith(entry.replace(/^\*?\.?/, "."));
  const [family, size] = version === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const);
  const range = new BlockList();
  range.addSubnet(network, Math.min(Number(bits ?? size), size), family);
  return isIP(host) === version && range.check(host, family);
}

function agentFor(proxy: string): http.Agent {
  return proxy.startsWith("socks") ? socksAgentFor(proxy) : new HttpsProxyAgent(proxy, { keepAlive: true });
}

/** The proxy resolves host names, since local DNS is often wrong where a proxy is needed. Only SOCKS4 cannot. */
function socksAgentFor(proxy: string): SocksProxyAgent {
  return new SocksProxyAgent(proxy.replace(/^socks5?:/, "socks5h:"), { keepAlive: true });
}

function dispatcherFor(origin: string, options: object): Dispatcher {
  const proxy = proxyFor(origin);
  if (!proxy) return new Pool(origin, options);
  if (!proxy.startsWith("socks")) return new ProxyAgent({ uri: proxy, proxyTunnel: false });
  const secure = buildConnector({});
  const connect: buildConnector.connector = (target, done) => {
    const isSecure = target.protocol === "https:";
    const destination = { host: target.hostname, port: Number(target.port) || (isSecure ? 443 : 80) };
    SocksClient.createConnection({ proxy: socksAgentFor(proxy).proxy, command: "connect", destination }).then(
      ({ socket }) => (isSecure ? secure({ ...target, httpSocket: socket }, done) : done(null, socket)),
      // The library's own error holds the proxy's password.
      ({ message }) => done(new Error(`The SOCKS proxy failed: ${message}`), null),
    );
  };
  return new Pool(origin, { ...options, connect });
}
