"""The calls and searches in a response. Gateways mix the providers' shapes, so each part is told by its own."""

from toolpin_collector.readers.wire import anthropic, bedrock, openai
from toolpin_collector.readers.wire.activity import Activity
from toolpin_collector.readers.wire.context import Context
from toolpin_collector.readers.wire.shapes import Item
from toolpin_collector.records import Record


def read_reply(
    turn: list[Item], record: Record, context: Context, keep_queries: bool, stopped_early: bool = False
) -> None:
    activity = Activity(record, keep_queries)
    for item in turn:
        if item.role is None and item.type:
            openai.read_item(item, activity, context)
            openai.charge_fee(record, item.type, item.status, item.action)
        for block in item.blocks:
            if block.type:
                anthropic.read_block(block, activity, context)
            else:
                bedrock.read_block(block, activity)
        openai.read_chat_calls(item, activity)
    activity.finish(stopped_early)
