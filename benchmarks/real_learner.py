"""A real, very small model learns from a chat, whose first messages are then trimmed away.

Usage: python benchmarks/real_learner.py [the name of a chat model on Hugging Face]
"""

import sys

from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from transformers import pipeline

from wi_core import Engine, Scene
from wi_langchain import WorldInfoPrompt

TEMPLATE = ChatPromptTemplate([("placeholder", "{history}"), ("human", "{input}")])
THREAD = {"configurable": {"thread_id": 1}}
CHAT = [
    *("Good morning!", "Good morning to you."),
    *("We moved house last week. I live in a cottage by the sea now.", "That sounds lovely."),
    *("It is a little cold.", "A fire will help."),
    *("Yes, I suppose so.", "Is there anything else?"),
    *("No, thank you.", "You are welcome."),
]


def main(name: str = "HuggingFaceTB/SmolLM2-360M-Instruct") -> None:
    generate = pipeline("text-generation", name, device="cpu", dtype="float32")

    def answer(question: str) -> str:
        said = generate(
            [{"role": "user", "content": question}], max_new_tokens=200, do_sample=False
        )
        print(f"{name} answers: {said[0]['generated_text'][-1]['content']}")
        return said[0]["generated_text"][-1]["content"]

    prompt = WorldInfoPrompt(
        Engine([]), TEMPLATE, learn=RunnableLambda(answer), scene=Scene(user="Ada")
    )
    history = [(("user", "assistant")[n % 2], text) for n, text in enumerate(CHAT)]
    prompt.invoke({"history": history, "input": "Hello again."}, THREAD)
    history += [("user", "Hello again."), ("assistant", "Hello.")]
    sent = prompt.invoke({"history": history[-2:], "input": "Where do I live?"}, THREAD).to_string()
    print(sent)
    if "cottage" not in sent:
        sys.exit("The fact did not reach the prompt.")


if __name__ == "__main__":
    main(*sys.argv[1:])
