// The part of gateway-client.mjs that the benchmark uses.
export class GatewayClient {
  static connect(url: string, token: string): Promise<GatewayClient>;
  call<Payload>(method: string, params?: object): Promise<Payload>;
  close(): void;
}
