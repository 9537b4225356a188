"""Finds the neighbors of a node that lie on paths to another node."""

from collections.abc import Mapping


class BiconnectedIndex:
    """An index built by one depth-first search of a skeleton (Hopcroft and Tarjan).

    Removing a node splits the graph into branches: one for each child in the DFS tree whose subtree
    has no back edge to a proper ancestor of that node, and one for the remainder.
    """

    def __init__(self, skeleton: Mapping[int, set[int]]) -> None:
        self._skeleton = skeleton
        self._discovery_index: dict[int, int] = {}
        self._root: dict[int, int] = {}
        self._separated_subtrees: dict[int, list[range]] = {node: [] for node in skeleton}
        self._branches: dict[int, dict[range | None, list[int]]] = {}
        for node in skeleton:
            if node not in self._discovery_index:
                self._search_depth_first(node)

    def find_path_neighbors(self, node: int, target: int) -> list[int]:
        """Return the neighbors of `node` from which a path reaches `target` and avoids `node`."""
        if self._root[node] != self._root[target]:
            return []
        if node not in self._branches:
            branches = self._branches[node] = {}
            for neighbor in sorted(self._skeleton[node]):
                branches.setdefault(self._find_branch(node, neighbor), []).append(neighbor)
        return [
            neighbor
            for neighbor in self._branches[node][self._find_branch(node, target)]
            if neighbor != target
        ]

    def _find_branch(self, node: int, target: int) -> range | None:
        target_index = self._discovery_index[target]
        for subtree in self._separated_subtrees[node]:
            if target_index in subtree:
                return subtree
        return None

    def _search_depth_first(self, root: int) -> None:
        discovery_index = self._discovery_index
        discovery_index[root], self._root[root] = len(discovery_index), root
        low_link = {root: discovery_index[root]}
        stack = [(root, iter(self._skeleton[root]))]
        while stack:
            node, neighbors = stack[-1]
            for neighbor in neighbors:
                if neighbor not in discovery_index:
                    low_link[neighbor] = discovery_index[neighbor] = len(discovery_index)
                    self._root[neighbor] = root
                    stack.append((neighbor, iter(self._skeleton[neighbor])))
                    break
                low_link[node] = min(low_link[node], discovery_index[neighbor])
            else:
                stack.pop()
                if stack:
                    parent = stack[-1][0]
                    low_link[parent] = min(low_link[parent], low_link[node])
                    if low_link[node] >= discovery_index[parent]:
                        self._separated_subtrees[parent].append(
                            range(discovery_index[node], len(discovery_index))
                        )
