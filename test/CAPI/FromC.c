#include "rlx-c/Compiler.h"
#include "rlx-c/Mesh.h"
#include "rlx/Runtime/ABI.h"

/// Whether compiling without a compiler fails, and leaves no artifact.
int refusesANullCompiler(void) {
  RlxContext notAnArtifact;
  RlxArtifact *artifact = (RlxArtifact *)&notAnArtifact;
  RlxError *error = rlxCompilerCompile(NULL, "test.mlir", "", 0, &artifact);
  int refused = error != NULL && artifact == NULL;
  rlxErrorDestroy(error);
  return refused;
}
