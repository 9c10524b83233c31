#ifndef RLX_TOOLS_RLX_RUN_MESHRUN_H
#define RLX_TOOLS_RLX_RUN_MESHRUN_H

// The runs that take several ranks. Rank 0 reads and writes the values.

#include "Flags.h"

namespace rlxtool {

void printPlan(const Flags &flags);
void runPipeline(const Flags &flags);
void runTraining(const Flags &flags);

bool hasCollectives(rlxrt::Bytes artifact);
void runOnEveryRank(const Flags &flags, rlxrt::Bytes source,
                    rlxrt::Bytes artifact, double compileTime);

} // namespace rlxtool

#endif // RLX_TOOLS_RLX_RUN_MESHRUN_H
