"""A gated function as a tool of two agent frameworks, each with a scripted model."""

import json

import agents
from case import Case
from langchain_core.messages import AIMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText
from signoff_client import NotApproved

agents.set_tracing_disabled(True)


def drop_table(name: str, cascade: bool = False) -> str:
    """Drop a table that is no longer used."""
    return f"Dropped {name}"


class ScriptedModel(agents.Model):
    """Calls the tool, and then repeats what it said."""

    async def get_response(self, system_instructions, input, *args, **kwargs):
        if input[-1].get("type") == "function_call_output":
            text = ResponseOutputText(type="output_text", text=input[-1]["output"], annotations=[])
            item = ResponseOutputMessage(
                id="2", type="message", role="assistant", status="completed", content=[text]
            )
        else:
            arguments = json.dumps({"name": "orders"})
            item = ResponseFunctionToolCall(
                type="function_call", call_id="1", name="drop_table", arguments=arguments
            )
        return agents.ModelResponse(output=[item], usage=agents.Usage(), response_id=None)

    def stream_response(self, *args, **kwargs):
        raise NotImplementedError


class Frameworks(Case):
    def test_langgraph(self):
        def model(state):
            if state["messages"][-1].type == "tool":
                return {"messages": [AIMessage(state["messages"][-1].content)]}
            return {
                "messages": [
                    AIMessage("", tool_calls=[{"id": "1", "name": "drop_table", "args": {"name": "orders"}}])
                ]
            }

        gated = self.signoff.gate("drop-table")(drop_table)
        graph = (
            StateGraph(MessagesState)
            .add_node(model)
            .add_node(ToolNode([gated], handle_tool_errors=(NotApproved,)))
        )
        graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge(
            "tools", "model"
        )
        run = graph.compile().invoke

        self.assertEqual(convert_to_openai_tool(gated), convert_to_openai_tool(drop_table))
        self.meanwhile(self.approve, name="orders_old")
        self.assertEqual(run({"messages": ["Tidy up"]})["messages"][-1].content, "Dropped orders_old")
        self.meanwhile(self.reject, "Still in use")
        self.assertIn("Still in use", run({"messages": ["Tidy up"]})["messages"][-1].content)

    async def test_the_openai_agents_sdk(self):
        function = self.signoff.gate("drop-table")(drop_table)
        gated = agents.function_tool(function, failure_error_function=lambda _, error: str(error))
        plain = agents.function_tool(drop_table)
        agent = agents.Agent(name="Tidier", model=ScriptedModel(), tools=[gated])

        self.assertEqual(
            (gated.description, gated.params_json_schema), (plain.description, plain.params_json_schema)
        )
        self.meanwhile(self.approve, name="orders_old")
        self.assertEqual((await agents.Runner.run(agent, "Tidy up")).final_output, "Dropped orders_old")
        self.meanwhile(self.reject, "Still in use")
        self.assertIn("Still in use", (await agents.Runner.run(agent, "Tidy up")).final_output)
