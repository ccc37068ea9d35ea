import { ClientRequest, createServer, type Server } from "node:http";
import { connect, type Socket } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { isLoopback } from "./sockets.ts";

const PROXY_VARIABLE = /^(https?|all)_proxy$/i;
/** Above Linux's ephemeral ports, and no tool's default. */
const FIRST_PORT = 61_380;

/** A port in a gate's own network that leads to the user's proxy, or without `to` to Goalpost's. */
interface Proxy {
  port: number;
  to?: { host: string; port: number };
}

/** The proxies through which a gate in its own network reaches other hosts, and the variables that point to them. */
export function wayOut(
  environment: Record<string, string>,
  taken: readonly number[],
): { proxies: Proxy[]; variables: Record<string, string> } {
  const proxies: Proxy[] = [];
  const add = (to?: Proxy["to"]): string => {
    let port = (proxies.at(-1)?.port ?? FIRST_PORT) + 1;
    while (taken.includes(port)) port++;
    proxies.push({ port, to });
    return `127.0.0.1:${port}`;
  };
  const exempt = [environment.no_proxy ?? environment.NO_PROXY, "localhost,127.0.0.1,::1,0.0.0.0"]
    .filter(Boolean)
    .join();
  const variables: Record<string, string> = { no_proxy: exempt, NO_PROXY: exempt };
  const theirs = Object.entries(environment).filter(([name, value]) => PROXY_VARIABLE.test(name) && value);
  for (const [name, value] of theirs) {
    const url = URL.parse(value.includes("://") ? value : `http://${value}`);
    // The certificate of a proxy behind TLS does not fit another address. The gate then runs on the host's network.
    if (!url || url.protocol === "https:") continue;
    url.host = add({ host: hostOf(url), port: Number(url.port) || (url.protocol === "http:" ? 80 : 1080) });
    variables[name] = url.href.replace(/\/$/, "");
  }
  if (theirs.length > 0) return { proxies, variables };
  const own = `http://${add()}`;
  return { proxies, variables: { ...variables, http_proxy: own, https_proxy: own, HTTP_PROXY: own, HTTPS_PROXY: own } };
}

/** An HTTP proxy. On this host it serves only the ports that `isService` allows, since other work holds some of the rest. */
export function createProxy(isService: (port: number) => boolean): Server {
  const reach = (url: URL | null, client: Duplex, use: (far: Socket, url: URL) => void): void => {
    const refuse = (why: string): unknown =>
      client.end(`HTTP/1.1 502 Bad Gateway\r\nConnection: close\r\n\r\n${why}\n`);
    if (!url) return void refuse("The request names no host.");
    const port = Number(url.port) || 80;
    const far = connect({ host: hostOf(url), port, noDelay: true });
    const onError = ({ message }: Error): unknown => refuse(message);
    client.once("close", () => far.destroy());
    far.once("error", onError).once("connect", () => {
      far.off("error", onError);
      // Only the connection shows where a name leads. Nothing has been sent yet.
      const isThisHost = isLoopback(far.remoteAddress ?? "") || far.remoteAddress === far.localAddress;
      if (!isThisHost || isService(port)) return use(far, url);
      far.destroy();
      refuse(`Port ${port} of this host is not open to the gate.`);
    });
  };
  const server = createServer({ requestTimeout: 0 }, (request, response) =>
    reach(URL.parse(request.url ?? ""), request.socket, (far, { pathname, search }) => {
      const headers = { ...request.headers, connection: "close" };
      // `http.request` is patched to use Goalpost's own proxy, whose password is not for commands.
      const onward = new ClientRequest({
        createConnection: () => far,
        method: request.method,
        path: pathname + search,
        headers,
      });
      onward.on("error", () => response.destroy());
      onward.on("response", (answer) =>
        pipeline(answer, response.writeHead(answer.statusCode ?? 502, answer.rawHeaders), () => {}),
      );
      request.pipe(onward);
    }),
  );
  return server.on("connect", (request, near, head) =>
    reach(URL.parse(`http://${request.url}`), near, (far) => {
      near.write("HTTP/1.1 200 OK\r\n\r\n");
      far.write(head);
      splice(near, far);
    }),
  );
}

export function splice(near: Duplex, far: Duplex): void {
  near.on("close", () => far.destroy()).pipe(far);
  far.on("error", () => near.destroy()).pipe(near);
}

function hostOf({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$/g, "");
}
