#include "rlx/Compiler/Opt.h"

int main(int argc, char **argv) { return mlir::rlx::runOpt(argc, argv); }
