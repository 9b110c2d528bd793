// Compiled, never run. A line under `@ts-expect-error` fails the build unless the compiler rejects it.
import { type OperationRef, support } from "./operations.generated.js"

declare const db: {
  query<Args, Row>(operation: OperationRef<Args, Row>, args: Args): Promise<Row[]>
  execute<Args>(operation: OperationRef<Args, unknown>, args: Args): Promise<unknown>
}

export async function refundEverything(reason: string): Promise<void> {
  for (const order of await db.query(support.reads.openOrders, {})) {
    await db.execute(support.writes.requestRefund, { orderId: order.id, reason })
  }
}

export async function mistakes(): Promise<void> {
  // @ts-expect-error: the session supplies customerId
  await db.execute(support.writes.requestRefund, { orderId: 3, reason: "Broken", customerId: "c_lukas" })
  // @ts-expect-error: it does for a read too
  await db.query(support.reads.openOrders, { customerId: "c_lukas" })
  // @ts-expect-error: reason is required
  await db.execute(support.writes.requestRefund, { orderId: 1 })
  // @ts-expect-error: orderId is a number
  await db.execute(support.writes.requestRefund, { orderId: "1", reason: "Broken" })
  const [order] = await db.query(support.reads.openOrders, {})
  // @ts-expect-error: the read has no such column
  order.customer_id
}
