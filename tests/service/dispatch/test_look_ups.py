import asyncio
import threading

from service.dispatch.look_ups import SharedLookUps


def test_callers_share_a_look_up_but_not_one_that_began_before_they_asked():
    asked, began, go_on = [], threading.Event(), threading.Event()

    def find(names):
        asked.append(names)
        number = len(asked)
        began.set()
        go_on.wait(10)
        return number

    async def call():
        first = asyncio.create_task(shared.get(("alias",)))
        await asyncio.to_thread(began.wait, 10)
        later = [asyncio.create_task(shared.get(("alias",))) for _ in range(3)]
        await asyncio.sleep(0)
        later.pop(0).cancel()  # a caller who leaves takes nobody along
        go_on.set()
        return await asyncio.gather(first, *later)

    shared = SharedLookUps(find)
    assert asyncio.run(call()) == [1, 2, 2]
