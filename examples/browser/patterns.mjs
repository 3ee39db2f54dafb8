// Goes through the five patterns once, and lists what came back.
/* global StompJs, document, location */

const port = Number(new URLSearchParams(location.search).get('port') ?? 15672);
const client = new StompJs.Client({
  brokerURL: `ws://127.0.0.1:${port}/ws`,
  reconnectDelay: 0,
});

/** @param {string} text */
function show(text) {
  document.querySelector('#log').appendChild(document.createElement('li')).textContent = text;
}

/**
 * Subscribes, and resolves to the first message.
 * @param {string} destination
 * @param {import('@stomp/stompjs').StompHeaders} [headers]
 * @returns {Promise<import('@stomp/stompjs').IMessage>}
 */
function first(destination, headers = {}) {
  return new Promise((resolve) => client.subscribe(destination, resolve, headers));
}

async function queue() {
  client.publish({ destination: '/queue/browser.jobs', body: 'resize' });
  const job = await first('/queue/browser.jobs', { ack: 'client-individual' });
  job.ack();
  show(`queue: ${job.body}`);
}

async function events() {
  const event = first('/topic/browser.weather.*');
  client.publish({ destination: '/topic/browser.weather.oslo', body: 'snow' });
  show(`event: ${(await event).body}`);
}

async function store() {
  client.publish({ destination: '/store/browser.ledger', body: 'opened' });
  const entry = await first('/store/browser.ledger', { 'start-from': 'first' });
  show(`store: ${entry.headers.sequence} ${entry.body}`);
}

async function command() {
  client.subscribe('/command/browser.unlock', (request) => {
    client.publish({ destination: request.headers['reply-to'] });
  });
  const result = first('/reply/results');
  const headers = { 'reply-to': '/reply/results' };
  client.publish({ destination: '/command/browser.unlock', headers, body: 'front' });
  show(`command: executed ${(await result).headers.executed}`);
}

async function query() {
  client.subscribe('/query/browser.shout', (request) => {
    client.publish({ destination: request.headers['reply-to'], body: request.body.toUpperCase() });
  });
  const answer = first('/reply/answers');
  const headers = { 'reply-to': '/reply/answers' };
  client.publish({ destination: '/query/browser.shout', headers, body: 'hello' });
  show(`query: ${(await answer).body}`);
}

client.onConnect = async () => {
  for (const pattern of [queue, events, store, command, query]) {
    await pattern();
  }
  await client.deactivate();
};
client.onStompError = (frame) => show(`${frame.headers.message}: ${frame.body}`);
client.onWebSocketClose = () => show('disconnected');
client.activate();
