declare module "*.gz" {
  /** The build puts the file's bytes here. */
  const base64: string;
  export default base64;
}

declare module "*.wasm" {
  const module: WebAssembly.Module;
  export default module;
}
