// The gateway serves the package's own module at this address.
export * from "marked";
