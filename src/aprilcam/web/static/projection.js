// Between centimetres on the table and places in a picture, as fractions of its width and height.

export function topDown({ west, east, south, north }) {
  return {
    toPicture: (x, y) => [(x - west) / (east - west), (north - y) / (north - south)],
    toTable: (u, v) => [west + u * (east - west), north - v * (north - south)],
    aspect: (east - west) / (north - south),
  };
}

// The mesh is a grid of table points as the camera sees them, rows from the south; null where it cannot see.
export function throughCamera({ west, east, south, north }, mesh) {
  const [rows, columns] = [mesh.length - 1, mesh[0].length - 1];
  const tableAt = (column, row) => [
    west + (column / columns) * (east - west),
    south + (row / rows) * (north - south),
  ];

  function toPicture(x, y) {
    const across = ((x - west) / (east - west)) * columns;
    const up = ((y - south) / (north - south)) * rows;
    const column = Math.min(Math.max(Math.floor(across), 0), columns - 1);
    const row = Math.min(Math.max(Math.floor(up), 0), rows - 1);
    const corners = [
      mesh[row][column],
      mesh[row][column + 1],
      mesh[row + 1][column],
      mesh[row + 1][column + 1],
    ];
    if (corners.includes(null)) return null;
    const [s, t] = [across - column, up - row];
    const weights = [(1 - s) * (1 - t), s * (1 - t), (1 - s) * t, s * t];
    return [0, 1].map((axis) =>
      corners.reduce((sum, corner, index) => sum + corner[axis] * weights[index], 0),
    );
  }

  function nearestNode(u, v) {
    let [nearest, least] = [null, Infinity];
    mesh.forEach((nodes, row) =>
      nodes.forEach((node, column) => {
        const distance = node ? Math.hypot(node[0] - u, node[1] - v) : Infinity;
        if (distance < least) [nearest, least] = [tableAt(column, row), distance];
      }),
    );
    return nearest;
  }

  // Newton's method.
  function toTable(u, v) {
    const step = 0.01;
    let point = nearestNode(u, v);
    for (let round = 0; point && round < 10; round++) {
      const [x, y] = point;
      const [here, eastward, northward] = [toPicture(x, y), toPicture(x + step, y), toPicture(x, y + step)];
      if (!here || !eastward || !northward) return null;
      const [du, dv] = [u - here[0], v - here[1]];
      if (Math.hypot(du, dv) < 1e-6) return point;
      const [a, c] = [eastward[0] - here[0], eastward[1] - here[1]];
      const [b, d] = [northward[0] - here[0], northward[1] - here[1]];
      const scale = step / (a * d - b * c);
      point = [x + (d * du - b * dv) * scale, y + (a * dv - c * du) * scale];
    }
    return null;
  }

  return { toPicture, toTable, bends: true };
}
