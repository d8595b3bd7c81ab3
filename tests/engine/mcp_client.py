"""Makes the calls on its input through the official client, and prints the tools and the answers."""

import asyncio
import json
import os
import sys

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


async def main():
    server = StdioServerParameters(command=sys.argv[1], args=["mcp"], env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        tools = (await session.list_tools()).tools
        answers = [await session.call_tool(name, arguments) for name, arguments in json.load(sys.stdin)]
    plain = [[it.model_dump(by_alias=True, mode="json") for it in items] for items in (tools, answers)]
    print(json.dumps(plain))


asyncio.run(main())
