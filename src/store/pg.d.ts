/** The part of the PostgreSQL driver that the store uses. */
declare module "pg" {
  class Pool {
    constructor(options: object);
    query(sql: string, values?: unknown[]): Promise<{ rows: Record<string, unknown>[] }>;
    on(event: "error", listener: () => void): this;
    end(): Promise<void>;
  }
  class Client extends Pool {
    connect(): Promise<void>;
  }
}
