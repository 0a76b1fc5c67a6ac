export * as client from "./client.js";
export * as server from "./server.js";
