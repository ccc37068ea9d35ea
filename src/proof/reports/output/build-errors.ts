import type { Printed, Reader } from "./reader.ts";

const NOT_BUILT: readonly RegExp[] = [
  // FAIL	example.com/shop/cart [build failed]
  /^FAIL\t(\S+) \[(?:build|setup) failed\]$/,
  // [ERROR] /shop/src/test/java/CartTest.java:[3,5] cannot find symbol
  /^\[ERROR\] (\/.+?\.java):\[\d+,\d+\] /,
];

/** Finds what Go or Maven could not compile. No test program ran there, so only the output tells. */
export class BuildErrorReader implements Reader {
  private readonly names = new Set<string>();

  read(line: string): boolean {
    for (const pattern of NOT_BUILT) {
      const name = pattern.exec(line)?.[1];
      if (name) this.names.add(name);
    }
    return false;
  }

  end(): Printed[] {
    return [{ entries: [...this.names].map((name) => ({ parts: [name], outcome: "unloaded" })) }];
  }
}
