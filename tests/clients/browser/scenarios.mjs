// What test_stompjs.py runs in the browser. Each export resolves to what it saw.
/* global StompJs */

/** A connected client whose frames can be awaited. */
class Peer {
  #receipts = 0;

  /**
   * @param {import('@stomp/stompjs').StompConfig & {version?: string}} config
   * @returns {Promise<Peer>}
   */
  static connect({ version = '1.2', ...config }) {
    const peer = new Peer();
    return new Promise((resolve, reject) => {
      peer.client = new StompJs.Client({
        connectHeaders: { host: '/', login: 'guest', passcode: 'guest' },
        stompVersions: new StompJs.Versions([version]),
        reconnectDelay: 0,
        onConnect: () => resolve(peer),
        onWebSocketClose: (event) => reject(new Error(`closed with ${event.code}`)),
        ...config,
      });
      peer.client.activate();
    });
  }

  /** @param {(receipt: string) => void} act */
  #receipted(act) {
    const receipt = `receipt-${++this.#receipts}`;
    return new Promise((resolve) => {
      this.client.watchForReceipt(receipt, resolve);
      act(receipt);
    });
  }

  /** @param {string | Uint8Array} body */
  send(destination, body, headers = {}) {
    const content = typeof body === 'string' ? { body } : { binaryBody: body };
    return this.#receipted((receipt) =>
      this.client.publish({ destination, ...content, headers: { ...headers, receipt } }),
    );
  }

  /** @returns {Promise<() => Promise<import('@stomp/stompjs').IMessage>>} takes the next message */
  async subscribe(destination, headers = {}) {
    const { readable, writable } = new TransformStream();
    const [reader, writer] = [readable.getReader(), writable.getWriter()];
    await this.#receipted((receipt) =>
      this.client.subscribe(destination, (frame) => writer.write(frame), { ...headers, receipt }),
    );
    return async () => (await reader.read()).value;
  }
}

export async function queue(config, name) {
  const peer = await Peer.connect(config);
  await peer.send(`/queue/${name}`, 'größe', { tag: 'é' });
  await peer.send(`/queue/${name}`, 'second');
  const next = await peer.subscribe(`/queue/${name}`, { ack: 'client', 'prefetch-count': '1' });
  const first = await next();
  first.ack();
  return [peer.client.connectedVersion, first.body, first.headers.tag, (await next()).body];
}

export async function events(config, name) {
  const peers = [await Peer.connect(config), await Peer.connect(config)];
  const takers = await Promise.all(peers.map((peer) => peer.subscribe(`/topic/${name}.*`)));
  await peers[0].send(`/topic/${name}.a`, 'news');
  return Promise.all(takers.map(async (next) => (await next()).headers.destination));
}

export async function largeBodies(config, name) {
  const peer = await Peer.connect(config);
  const next = await peer.subscribe(`/queue/${name}`);
  const bytes = Uint8Array.from({ length: 300_000 }, (_, index) => index % 251);
  const text = '日本語'.repeat(50_000);
  await peer.send(`/queue/${name}`, bytes);
  await peer.send(`/queue/${name}`, text);
  return [(await next()).binaryBody.join() === bytes.join(), (await next()).body === text];
}

export async function store(config, name) {
  const peer = await Peer.connect(config);
  for (const body of ['a', 'b']) {
    await peer.send(`/store/${name}`, body);
  }
  const next = await peer.subscribe(`/store/${name}`, { 'start-from': 'sequence:2' });
  await peer.send(`/store/${name}`, 'c');
  return [await next(), await next()].map(({ headers, body }) => `${headers.sequence} ${body}`);
}

export async function request(config, destination) {
  const [caller, responder] = [await Peer.connect(config), await Peer.connect(config)];
  const nextReply = await caller.subscribe('/reply/mine');
  const nextRequest = await responder.subscribe(destination);
  await caller.send(destination, 'question', { 'reply-to': '/reply/mine', 'correlation-id': '7' });
  await responder.send((await nextRequest()).headers['reply-to'], 'answer');
  const { headers, body } = await nextReply();
  return [headers['correlation-id'], headers.executed ?? 'true', body];
}

export async function refusal(config) {
  const { client } = await Peer.connect(config);
  const error = new Promise((resolve) => (client.onStompError = resolve));
  client.publish({ destination: '/nowhere/a' });
  return (await error).headers.message;
}

export async function idle(config, name) {
  let onHeartbeatReceived;
  const beats = new Promise((resolve) => {
    let count = 0;
    onHeartbeatReceived = () => ++count === 6 && resolve();
  });
  const intervals = { heartbeatIncoming: 500, heartbeatOutgoing: 500 };
  const peer = await Peer.connect({ ...config, ...intervals, onHeartbeatReceived });
  await beats;
  await peer.send(`/queue/${name}`, 'still here');
  return peer.client.connected;
}
