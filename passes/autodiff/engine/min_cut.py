"""A minimum cut, by Dinic's algorithm."""

SOURCE, SINK = 0, 1
UNCUTTABLE = 1 << 40


class Network:
    def __init__(self, size: int):
        self._edges: list[list[int]] = [[] for _ in range(size)]
        self._head: list[int] = []
        self._room: list[int] = []

    def connect(self, tail: int, head: int, capacity: int) -> None:
        """Edge `e` and its reverse `e ^ 1` are stored side by side."""
        for start, end, room in ((tail, head, capacity), (head, tail, 0)):
            self._edges[start].append(len(self._head))
            self._head.append(end)
            self._room.append(room)

    def _distances_to_sink(self) -> dict[int, int]:
        distance, queue = {SINK: 0}, [SINK]
        for node in queue:
            for edge in self._edges[node]:
                if self._room[edge ^ 1] and (tail := self._head[edge]) not in distance:
                    distance[tail] = distance[node] + 1
                    queue.append(tail)
        return distance

    def _saturate(self, distance: dict[int, int]) -> None:
        untried = {node: list(self._edges[node]) for node in distance}
        path: list[int] = []
        while path or untried[SOURCE]:
            node = self._head[path[-1]] if path else SOURCE
            if node == SINK:
                amount = min(self._room[edge] for edge in path)
                for edge in path:
                    self._room[edge] -= amount
                    self._room[edge ^ 1] += amount
                path.clear()
            elif not untried[node]:
                untried[self._head[path.pop() ^ 1]].pop()
            elif self._room[edge := untried[node][-1]] and (
                distance.get(self._head[edge]) == distance[node] - 1
            ):
                path.append(edge)
            else:
                untried[node].pop()

    def sink_side(self) -> set[int]:
        """The smallest set of nodes around the sink that a minimum cut separates."""
        while SOURCE in (distance := self._distances_to_sink()):
            self._saturate(distance)
        return set(distance)
