import { describe } from "vitest";
import { gitHubHost } from "../support/forge/contract-hosts.ts";
import { testContract } from "./contract.ts";

describe("on the fake GitHub", () => testContract(gitHubHost));
