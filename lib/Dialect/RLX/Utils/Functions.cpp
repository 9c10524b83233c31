#include "rlx/Dialect/RLX/Utils/Functions.h"

#include "rlx/Dialect/RLX/Utils/Mesh.h"

#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace mlir::rlx;

SmallVector<ArgumentName> rlx::nameArguments(func::FuncOp function) {
  SmallVector<ArgumentName> names;
  llvm::StringSet<> taken;
  for (BlockArgument argument : function.getArguments()) {
    std::string alias = "arg" + std::to_string(argument.getArgNumber());
    auto name = function.getArgAttrOfType<StringAttr>(
        argument.getArgNumber(), RLXDialect::NameAttrHelper::getNameStr());
    // JAX names arguments by their locations, when it prints any.
    if (auto loc = dyn_cast<NameLoc>(argument.getLoc()); loc && !name)
      name = loc.getName();
    names.push_back({name ? name.str() : alias, alias});
    taken.insert(names.back().name);
  }
  function.walk([&](ParamOp op) { taken.insert(op.getName()); });
  for (ArgumentName &argument : names)
    if (taken.contains(argument.alias))
      argument.alias.clear();
  return names;
}

FailureOr<func::FuncOp> rlx::chooseFunction(ModuleOp module,
                                            StringRef function) {
  SmallVector<func::FuncOp> defined = llvm::filter_to_vector(
      module.getOps<func::FuncOp>(),
      [](func::FuncOp candidate) { return !candidate.isExternal(); });
  StringRef name = function.empty() ? StringRef("main") : function;
  auto chosen = llvm::filter_to_vector(defined, [&](func::FuncOp candidate) {
    return candidate.getName() == name;
  });
  if (chosen.empty() && function.empty())
    chosen = llvm::filter_to_vector(
        defined, [](func::FuncOp candidate) { return candidate.isPublic(); });

  if (chosen.size() != 1) {
    InFlightDiagnostic error = emitError(module.getLoc())
                               << "there is no function '" << name.str() << "'";
    if (!defined.empty())
      error << "; choose one of these with --function: ";
    llvm::interleaveComma(defined, error, [&](func::FuncOp candidate) {
      error << candidate.getName();
    });
    return error;
  }
  return chosen.front();
}

void rlx::recordArgumentNames(ModuleOp module) {
  StringRef key = RLXDialect::NameAttrHelper::getNameStr();
  for (auto function : module.getOps<func::FuncOp>()) {
    if (!function.isPublic() || function.isExternal())
      continue;
    SmallVector<DictionaryAttr> all;
    function.getAllArgAttrs(all);
    for (auto [argument, attributes] :
         llvm::zip_equal(function.getArguments(), all))
      if (auto loc = dyn_cast<NameLoc>(argument.getLoc());
          loc && !attributes.contains(key)) {
        NamedAttrList named(attributes);
        named.set(key, loc.getName());
        attributes = named.getDictionary(module.getContext());
      }
    function.setAllArgAttrs(all);
  }
}

StringAttr rlx::getRegionTarget(func::FuncOp function) {
  return function->getAttrOfType<StringAttr>(
      RLXDialect::TargetAttrHelper::getNameStr());
}

WeightValues::WeightValues(func::FuncOp function, ArrayRef<std::string> names) {
  llvm::StringSet<> weights(llvm::from_range, names);
  for (auto [argument, known] :
       llvm::zip_equal(function.getArguments(), nameArguments(function)))
    if (weights.contains(known.name) || weights.contains(known.alias))
      values.insert(argument);
  function.walk([&](Operation *op) {
    if (op->getNumRegions() == 0 && isPure(op) && !isa<CustomOp>(op) &&
        !isCollective(op) &&
        llvm::all_of(op->getOperands(), [&](Value x) { return contains(x); }))
      values.insert_range(op->getResults());
  });
}

void rlx::forgetStates(func::FuncOp function) {
  for (unsigned argument : llvm::seq(function.getNumArguments()))
    if (StringRef name = RLXDialect::StateAttrHelper::getNameStr();
        function.getArgAttr(argument, name))
      function.removeArgAttr(argument, name);
}
