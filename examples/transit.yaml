# A shop's payments go to a ledger: the receiver in examples/receiver.
# docs/configuration.md explains every setting.
timezone: Asia/Shanghai

sources:
  shop: {}

schemas:
  - event_type: PAYMENT
    version: "1.0"
    key: [order_id]
    amount: amount
    currency: currency
    time: paid_at
    fields:
      order_id: {type: string, rules: "required,max=64"}
      amount: {type: decimal, rules: "required,gt=0"}
      currency: {type: string, rules: "required,iso4217"}
      paid_at: {type: time}

consumers:
  ledger:
    events: [PAYMENT]
    http:
      url: http://127.0.0.1:9001/records
      secret: ${LEDGER_SECRET}
      batch_size: 500
      evidence_url: http://127.0.0.1:9001/booked

retention:
  online: 7d
  archive:
    folder: /var/lib/transit/archive # Create it first. Until it exists, retention fails and nothing leaves Postgres.
    keep: 30d
