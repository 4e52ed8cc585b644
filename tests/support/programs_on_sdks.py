"""A hand-written loop on each vendor's SDK, as an application has it. Each returns the answer."""

import json

import anthropic
import openai
from google import genai
from google.genai import types

from tests.support.runs import CITY, DEFINITION


def get_weather(city):
    return {"city": city, "temperature": 4, "conditions": "sleet"}


def on_chat(url, question, is_streamed, tool=get_weather):
    messages = [{"role": "user", "content": question}]
    request = {"model": "m", "messages": messages, "tools": [{"type": "function", "function": DEFINITION}]}
    with openai.OpenAI(base_url=f"{url}/v1", api_key="unused") as client:
        while True:
            if is_streamed:
                with client.chat.completions.stream(**request) as stream:
                    reply = stream.get_final_completion().choices[0].message
            else:
                reply = client.chat.completions.create(**request).choices[0].message
            if not reply.tool_calls:
                return reply.content
            messages.append(reply.to_dict())
            for call in reply.tool_calls:
                content = json.dumps(tool(**json.loads(call.function.arguments)))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": content})


def on_responses(url, question, is_streamed):
    """It leaves the history to the server."""
    request = {"model": "m", "input": question, "tools": [{"type": "function", **DEFINITION}]}
    with openai.OpenAI(base_url=f"{url}/v1", api_key="unused") as client:
        while request["input"]:
            if is_streamed:
                with client.responses.stream(**request) as stream:
                    reply = stream.get_final_response()
            else:
                reply = client.responses.create(**request)
            request["previous_response_id"] = reply.id
            request["input"] = [
                {
                    "type": "function_call_output",
                    "call_id": item.call_id,
                    "output": json.dumps(get_weather(**json.loads(item.arguments))),
                }
                for item in reply.output
                if item.type == "function_call"
            ]
    return reply.output_text


def on_anthropic(url, question, is_streamed):
    messages = [{"role": "user", "content": question}]
    tools = [{"name": DEFINITION["name"], "input_schema": CITY}]
    request = {"model": "m", "max_tokens": 99, "messages": messages, "tools": tools}
    with anthropic.Anthropic(base_url=url, api_key="unused") as client:
        while True:
            if is_streamed:
                with client.messages.stream(**request) as stream:
                    reply = stream.get_final_message()
            else:
                reply = client.messages.create(**request)
            if reply.stop_reason != "tool_use":
                return reply.content[-1].text
            results = [
                {
                    "type": "tool_result",
                    "tool_use_id": block.id,
                    "content": json.dumps(get_weather(**block.input)),
                }
                for block in reply.content
                if block.type == "tool_use"
            ]
            messages += [
                {"role": "assistant", "content": reply.content},
                {"role": "user", "content": results},
            ]


def on_gemini(url, question, is_streamed):
    declared = types.FunctionDeclaration(name=DEFINITION["name"], parameters_json_schema=CITY)
    config = types.GenerateContentConfig(tools=[types.Tool(function_declarations=[declared])])
    with genai.Client(api_key="unused", http_options=types.HttpOptions(base_url=url)) as client:
        chat, message = client.chats.create(model="m", config=config), question
        while message:
            pieces = list(chat.send_message_stream(message)) if is_streamed else [chat.send_message(message)]
            message = [
                types.Part.from_function_response(name=call.name, response=get_weather(**call.args))
                for piece in pieces
                for call in piece.function_calls or ()
            ]
    return "".join(piece.text for piece in pieces)


def on_interactions(url, question, is_streamed, is_stored=True):
    steps = [{"type": "user_input", "content": [{"type": "text", "text": question}]}]
    request = {"model": "m", "tools": [{"type": "function", **DEFINITION}], "store": is_stored}
    with genai.Client(api_key="unused", http_options=types.HttpOptions(base_url=url)) as client:
        while True:
            answer = client.interactions.create(input=steps, stream=is_streamed, **request)
            key, new = _gathered(answer) if is_streamed else (answer.id, answer.model_dump()["steps"])
            results = [
                {"type": "function_result", "call_id": step["id"], "result": get_weather(**step["arguments"])}
                for step in new
                if step["type"] == "function_call"
            ]
            if not results:
                return "".join(part["text"] for part in new[-1]["content"])
            steps = results if is_stored else [*steps, *new, *results]
            request |= {"previous_interaction_id": key} if is_stored else {}


def _gathered(events):
    """An interaction's id and steps. The SDK has no helper that puts a stream together."""
    steps = []
    for event in events:
        if event.event_type == "interaction.completed":
            key = event.interaction.id
        elif event.event_type == "step.start":
            steps.append(event.step.model_dump())
        elif event.event_type == "step.delta" and event.delta.type == "arguments_delta":
            steps[-1]["arguments"] = json.loads(event.delta.arguments)
        elif event.event_type == "step.delta" and event.delta.type == "text":
            steps[-1].setdefault("content", []).append(event.delta.model_dump())
        elif event.event_type == "step.delta":
            steps[-1]["signature"] = event.delta.signature
    return key, steps


LOOPS = {
    "openai-chat": on_chat,
    "openai-responses": on_responses,
    "anthropic": on_anthropic,
    "gemini": on_gemini,
    "gemini-interactions": on_interactions,
}
