import asyncio
import time


def pause():
    time.sleep(0.3)


async def main():
    pause()


asyncio.run(main())
