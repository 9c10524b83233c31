// Two ranks trade arrays that the mesh has made, and keep each that they get.
// So the window fills up, and the later ones take the other way.

#include "rlx-c/Mesh.h"

#include <stdlib.h>
#include <string.h>

enum { kBytes = 1 << 20, kTrips = 12 };

static void check(RlxError *error) {
  if (error)
    abort();
}

static void send(RlxMesh *mesh, int value) {
  const int64_t size = kBytes;
  RlxArray *array = NULL;
  RlxVector *vector = NULL;
  void *data = NULL;
  check(rlxMeshCreateArray(mesh, (RlxType){"ui8", 1, &size}, &array));
  check(rlxArrayGetData(array, &data));
  memset(data, value, kBytes);
  check(rlxVectorSetValue(&vector, array));
  check(rlxMeshSend(mesh, vector, NULL));
  rlxVectorDestroy(vector);
  rlxArrayDestroy(array);
}

int main(int argc, char **argv) {
  RlxMeshOptions options = {.transport =
                                (RlxTransport)(argv[argc - 1][0] == 'd')};
  RlxMesh *mesh = NULL;
  RlxVector *received[kTrips] = {NULL};
  check(rlxMeshOpen(&options, &mesh));
  int rank = rlxMeshGetRank(mesh), wrong = 0;
  for (int trip = 0; trip < kTrips; ++trip) {
    if (rank == 0)
      send(mesh, 2 * trip);
    check(rlxMeshReceive(mesh, &received[trip]));
    if (rank == 1)
      send(mesh, 2 * trip + 1);
  }
  rlxMeshDestroy(mesh);
  for (int trip = 0; trip < kTrips; ++trip) {
    RlxArray *array = NULL;
    void *data = NULL;
    check(rlxVectorGet(received[trip], 0, &array));
    check(rlxArrayGetData(array, &data));
    for (int i = 0; i < kBytes; ++i)
      wrong |= ((const char *)data)[i] != 2 * trip + 1 - rank;
    rlxArrayDestroy(array);
    rlxVectorDestroy(received[trip]);
  }
  return wrong;
}
