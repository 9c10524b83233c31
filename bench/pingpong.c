// Prints the microseconds that 1 MiB takes from one rank to the other, as an
// activation and as a bare MPI message, in turns. As between two stages, the
// sender first writes the bytes and the receiver reads them: a transport may
// leave its work to either. The arguments are the transport's number and the
// number of rounds.

#include "rlx-c/Mesh.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kBytes = 1 << 20, kTrips = 1000 };

static void check(RlxError *error) {
  if (!error)
    return;
  (void)fprintf(stderr, "%s\n", rlxErrorGetDescription(error));
  exit(1);
}

static void readLines(const volatile char *bytes) {
  for (int i = 0; i < kBytes; i += 64)
    (void)bytes[i];
}

static void sendActivation(RlxMesh *mesh) {
  const int64_t size = kBytes;
  RlxArray *array = NULL;
  RlxVector *vector = NULL;
  void *data = NULL;
  check(rlxMeshCreateArray(mesh, (RlxType){"ui8", 1, &size}, &array));
  check(rlxArrayGetData(array, &data));
  memset(data, 1, kBytes);
  check(rlxVectorSetValue(&vector, array));
  check(rlxMeshSend(mesh, vector, NULL));
  rlxVectorDestroy(vector);
  rlxArrayDestroy(array);
}

static void sendBytes(int to, void *bytes) {
  memset(bytes, 1, kBytes);
  MPI_Send(bytes, kBytes, MPI_BYTE, to, 0, MPI_COMM_WORLD);
}

static void tradeActivation(RlxMesh *mesh) {
  RlxVector *received = NULL;
  if (rlxMeshGetRank(mesh) == 0)
    sendActivation(mesh);
  check(rlxMeshReceive(mesh, &received));
  RlxArray *array = NULL;
  void *data = NULL;
  check(rlxVectorGet(received, 0, &array));
  check(rlxArrayGetData(array, &data));
  readLines(data);
  rlxArrayDestroy(array);
  if (rlxMeshGetRank(mesh) == 1)
    sendActivation(mesh);
  rlxVectorDestroy(received);
}

static void tradeBytes(int rank, void *own, void *received) {
  if (rank == 0)
    sendBytes(1, own);
  MPI_Recv(received, kBytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD,
           MPI_STATUS_IGNORE);
  readLines(received);
  if (rank == 1)
    sendBytes(0, own);
}

int main(int argc, char **argv) {
  if (argc != 3)
    return 2;
  RlxMeshOptions options = {.transport =
                                (RlxTransport)strtol(argv[1], NULL, 10)};
  RlxMesh *mesh = NULL;
  check(rlxMeshOpen(&options, &mesh));
  static _Alignas(64) char ownBytes[kBytes], otherBytes[kBytes];
  int rank = rlxMeshGetRank(mesh);
  for (long round = strtol(argv[2], NULL, 10); round > 0; --round) {
    double start = MPI_Wtime();
    for (int trip = 0; trip < kTrips; ++trip)
      tradeActivation(mesh);
    double middle = MPI_Wtime();
    for (int trip = 0; trip < kTrips; ++trip)
      tradeBytes(rank, ownBytes, otherBytes);
    double scale = 1e6 / kTrips / 2;
    if (rank == 0)
      printf("%g %g\n", (middle - start) * scale,
             (MPI_Wtime() - middle) * scale);
  }
  rlxMeshDestroy(mesh);
  return 0;
}
