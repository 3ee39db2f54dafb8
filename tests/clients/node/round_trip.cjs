// Usage: round_trip.cjs URL QUEUE COUNT
// Publishes COUNT persistent messages with confirms, consumes them, and prints what it saw.
'use strict';

const { once } = require('node:events');
const amqplib = require('amqplib');

const PREFETCH = 10;

/**
 * @param {import('amqplib').ConfirmChannel} channel
 * @param {string} queue
 * @param {number} count
 * @returns {Promise<void>}
 */
async function publish(channel, queue, count) {
  for (let number = 0; number < count; number++) {
    const options = { persistent: true, headers: { number } };
    channel.sendToQueue(queue, Buffer.from(`message ${number}`), options);
  }
  await channel.waitForConfirms();
  console.log(`confirmed ${count}`);
}

/**
 * @param {import('amqplib').ConfirmChannel} channel
 * @param {string} queue
 * @returns {Promise<void>}
 */
async function publishUnroutable(channel, queue) {
  const returned = once(channel, 'return');
  channel.sendToQueue(`${queue}-missing`, Buffer.alloc(0), { mandatory: true });
  const [message] = await returned;
  console.log(`returned ${message.fields.replyCode}`);
}

/**
 * @param {import('amqplib').Channel} channel
 * @param {string} queue
 * @param {number} count
 * @returns {Promise<void>}
 */
async function consume(channel, queue, count) {
  await channel.prefetch(PREFETCH);
  let remaining = count;
  await new Promise((resolve, reject) => {
    /** @param {import('amqplib').ConsumeMessage | null} message */
    const onMessage = (message) => {
      if (message === null) {
        reject(new Error('the broker cancelled the consumer'));
        return;
      }
      console.log(`${message.properties.headers?.number}: ${message.content}`);
      channel.ack(message);
      if (--remaining === 0) {
        resolve(undefined);
      }
    };
    channel.consume(queue, onMessage).catch(reject);
  });
}

/**
 * @param {string} url
 * @param {string} queue
 * @param {number} count
 * @returns {Promise<void>}
 */
async function main(url, queue, count) {
  const connection = await amqplib.connect(url);
  const channel = await connection.createConfirmChannel();
  await channel.assertQueue(queue, { durable: true });
  await publish(channel, queue, count);
  await publishUnroutable(channel, queue);
  await consume(channel, queue, count);
  await channel.close();
  await connection.close();
}

main(process.argv[2], process.argv[3], Number(process.argv[4]));
