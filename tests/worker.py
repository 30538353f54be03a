"""A server process: for each line it reads, it takes one turn of a chat kept in PostgreSQL."""

import json
import os
import signal
import sys

from langchain.agents import create_agent
from langgraph.checkpoint.postgres import PostgresSaver

from fakes import LangChainModel
from story import ENGINE, lore_in
from wi_langchain import WorldInfoMiddleware


def die(prompt):
    os.kill(os.getpid(), signal.SIGKILL)


def serve(address):
    with PostgresSaver.from_conn_string(address) as saver:
        saver.setup()
        model = LangChainModel()
        agent = create_agent(model, middleware=[WorldInfoMiddleware(ENGINE)], checkpointer=saver)
        for order in map(json.loads, sys.stdin):
            if order["die"]:
                model.log.answer = die
            config = {"configurable": {"thread_id": "chat"}}
            agent.invoke({"messages": [("user", order["text"])]}, config, durability="sync")
            print(json.dumps(sorted(lore_in(model.log.text))), flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
