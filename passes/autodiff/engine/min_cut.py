"""A minimum cut, by Dinic's algorithm."""

SOURCE, SINK = 0, 1
UNCUTTABLE = 1 << 40


class Network:
    """Nodes and edges are numbers. A new network has only the source and the sink."""

    def __init__(self) -> None:
        self._edges: list[list[int]] = [[], []]
        """For each node, the edges that leave it."""
        self._head: list[int] = []
        """For each edge, the node that it leads to."""
        self._room: list[int] = []
        """For each edge, how much more may flow through it."""

    def add_node(self) -> int:
        self._edges.append([])
        return len(self._edges) - 1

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
        """Fills every shortest path from the source to the sink, searching depth first."""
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
                # A dead end: step back, and never take the edge that led here again.
                previous = self._head[path.pop() ^ 1]
                untried[previous].pop()
            else:
                edge = untried[node][-1]
                is_closer = distance.get(self._head[edge]) == distance[node] - 1
                if is_closer and self._room[edge]:
                    path.append(edge)
                else:
                    untried[node].pop()

    def sink_side(self) -> set[int]:
        """The smallest set of nodes around the sink that a minimum cut separates."""
        while SOURCE in (distance := self._distances_to_sink()):
            self._saturate(distance)
        return set(distance)
