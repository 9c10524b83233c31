#ifndef RLX_DIALECT_RLX_IR_RLXBASE_TD
#define RLX_DIALECT_RLX_IR_RLXBASE_TD

include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "rlx/Dialect/RLX/IR/RLXInterfaces.td"

def RLX_Dialect : Dialect {
  let name = "rlx";
  let cppNamespace = "::mlir::rlx";
  let summary = "The tensor ops that every front end is imported to";
  // Extents are computed with arith ops on `index`.
  let dependentDialects = ["::mlir::arith::ArithDialect"];
  let hasConstantMaterializer = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;
  let discardableAttrs = (ins
    "::mlir::IntegerAttr":$version,
    "::mlir::StringAttr":$target,
    "::mlir::StringAttr":$stage_id,
    "::mlir::FlatSymbolRefAttr":$gradient,
    "::mlir::StringAttr":$name,
    // A unit, or the position of the result that is to be written there.
    "::mlir::Attribute":$donated,
    // On an argument that is donated: the position of the result that is its
    // value in the next call. The second says that its first value is all zeros.
    "::mlir::IntegerAttr":$state,
    "::mlir::UnitAttr":$zeros,
    "::mlir::TypeAttr":$holds,
    // On an argument of a region: it has the same value in every call.
    "::mlir::UnitAttr":$weight,
    // On a cast between a program's type and the one that stands in for it.
    "::mlir::UnitAttr":$border,
    // These two last only while a module is legalized. The first says why an op
    // stays on the host, and the second that its formula must not be widened.
    "::mlir::StringAttr":$host,
    "::mlir::UnitAttr":$narrow
  );
  let extraClassDeclaration = [{
    /// The version of rlx IR that this build writes, and the newest it reads.
    static constexpr int64_t kVersion = 1;
  }];
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

def RLX_Float : AnyTypeOf<[F16, BF16, F32, F64], "float">;
def RLX_Integer : AnyTypeOf<[SignlessIntOfWidths<[8, 16, 32, 64]>,
                             UnsignedIntOfWidths<[8, 16, 32, 64]>],
                            "integer">;

def RLX_Bool : AnyTypeOf<[I1], "boolean">;

class RLX_TensorOf<list<Type> elements>
    : RankedTensorOf<elements,
        [CPred<"!::llvm::cast<::mlir::RankedTensorType>($_self).getEncoding()">]>;

def RLX_Tensor : RLX_TensorOf<[RLX_Float, RLX_Integer, RLX_Bool]>;
def RLX_NumberTensor : RLX_TensorOf<[RLX_Float, RLX_Integer]>;
def RLX_FloatTensor : RLX_TensorOf<[RLX_Float]>;
def RLX_IntegerTensor : RLX_TensorOf<[RLX_Integer]>;
def RLX_BoolTensor : RLX_TensorOf<[RLX_Bool]>;
def RLX_F32Tensor : RLX_TensorOf<[F32]>;
def RLX_ByteTensor : RLX_TensorOf<[UI8]>;
def RLX_IntegerScalar : 0DTensorOf<[RLX_Integer]>;

// I64Attr, but read as a signed number.
def RLX_IntAttr : TypedSignlessIntegerAttrBase<I64, "int64_t",
    "64-bit signless integer attribute"> {
  let convertFromStorage = "$_self.getInt()";
}

// Sizes stop at kMaxElements, so that sums of them cannot overflow.
class RLX_IntFrom<int lowest> : ConfinedAttr<RLX_IntAttr,
    [IntMinValue<lowest>, IntMaxValue<!shl(1, 48)>]>;
def RLX_SizeAttr : RLX_IntFrom<0>;
def RLX_CountAttr : RLX_IntFrom<1>;

class RLX_ListFrom<int lowest, list<AttrConstraint> more = []>
    : ConfinedAttr<DenseI64ArrayAttr, more # [AttrConstraint<
      CPred<"::llvm::all_of(::llvm::cast<::mlir::DenseI64ArrayAttr>($_self)"
            ".asArrayRef(), [](int64_t n) { return n >= " # lowest #
            " && n <= 1 << 24; })">,
      "from " # lowest # " to 2^24">]>;

// One number for the height and one for the width.
class RLX_PairFrom<int lowest> : RLX_ListFrom<lowest, [DenseArrayCount<2>]>;

// A finite F64Attr, read as a double, for which `test` holds.
class RLX_RealWhere<string test, string summary> : TypedAttrBase<F64,
    "FloatAttr", And<[F64Attr.predicate,
      CPred<"[](double x) { return std::isfinite(x)" # test # "; }("
            "::llvm::cast<::mlir::FloatAttr>($_self).getValueAsDouble())">]>,
    summary> {
  let returnType = "double";
  let convertFromStorage = "$_self.getValueAsDouble()";
}
def RLX_RealAttr : RLX_RealWhere<"", "finite number">;
def RLX_PositiveAttr : RLX_RealWhere<" && x > 0", "finite number above 0">;
def RLX_NonNegativeAttr
    : RLX_RealWhere<" && x >= 0", "finite number, 0 or more">;

//===----------------------------------------------------------------------===//
// Op classes
//===----------------------------------------------------------------------===//

class RLX_Op<string mnemonic, list<Trait> traits = []>
    : Op<RLX_Dialect, mnemonic, traits>;

def RLX_HasShapeRule : NativeOpTrait<"HasShapeRule", [], [{
    static ::llvm::LogicalResult shapeRule(ShapeInference &shapes, Adaptor op);
  }], [{
    ::llvm::LogicalResult $cppClass::reifyResultShapes(
        ::mlir::OpBuilder &builder, ::mlir::ReifiedRankedShapedTypeDims &dims) {
      return reifyShapeRule(builder, *this, dims);
    }
  }]> {
  let cppNamespace = "::mlir::rlx";
}

def RLX_InfersTypes : NativeOpTrait<"InfersTypes", [], [{}], [{
    ::llvm::LogicalResult $cppClass::inferReturnTypes(
        ::mlir::MLIRContext *, std::optional<::mlir::Location>,
        ::mlir::ValueRange operands, ::mlir::DictionaryAttr attributes,
        ::mlir::OpaqueProperties properties, ::mlir::RegionRange regions,
        ::llvm::SmallVectorImpl<::mlir::Type> &types) {
      // A builder aborts if this fails. So the faults, which may come from the
      // user, are left for the verifier to report, if need be on a guessed type.
      ShapeInference shapes;
      (void)shapeRule(shapes,
                      Adaptor(operands, attributes, properties, regions));
      types = shapes.getResultTypes();
      if (types.empty() && !operands.empty() &&
          hasTrait<::mlir::OpTrait::OneResult>())
        types.push_back(operands.front().getType());
      return ::mlir::success(!types.empty());
    }
  }]> {
  let cppNamespace = "::mlir::rlx";
}

// An op that a target's `dispatch` policy decides about.
def RLX_LogicalKernel : NativeOpTrait<"LogicalKernel"> {
  let cppNamespace = "::mlir::rlx";
}

// A sum of products, whose result may have a wider type than its two factors.
def RLX_Accumulates : NativeOpTrait<"Accumulates", [], [{
    static bool isCompatibleReturnTypes(TypeRange inferred, TypeRange declared);
  }], [{
    bool $cppClass::isCompatibleReturnTypes(TypeRange inferred,
                                            TypeRange declared) {
      return isAccumulatedResult(inferred, declared);
    }
  }]> {
  let cppNamespace = "::mlir::rlx";
}

// A pure op on tensors whose result types are given when it is built.
class RLX_TypedTensorOp<string mnemonic, list<Trait> traits = []>
    : RLX_Op<mnemonic, !listconcat([
        Pure, RLX_HasShapeRule, RLX_ShapeRuleOpInterface,
        DeclareOpInterfaceMethods<ReifyRankedShapedTypeOpInterface,
                                  ["reifyResultShapes"]>], traits)>;

// A pure op on tensors whose result types follow from its shape rule.
class RLX_TensorOp<string mnemonic, list<Trait> traits = []>
    : RLX_TypedTensorOp<mnemonic, !listconcat([
        RLX_InfersTypes, DeclareOpInterfaceMethods<InferTypeOpInterface>],
        traits)>;

// A pure op whose `result` has the type of its `input`.
class RLX_SameTypeOp<string mnemonic, list<Trait> traits = []>
    : RLX_TypedTensorOp<mnemonic, !listconcat([
        AllTypesMatch<["input", "result"]>], traits)>;

// How one attribute is spelled. `static_x` is half of the mixed list `x`.
class RLX_Keyword<Attr attr, string name> {
  bit isOptional = !or(attr.isOptional, !initialized(attr.defaultValue));
  string format = !cond(
      !eq(attr, UnitAttr): !subst("@", name, "`@` $@"),
      !eq(!find(name, "static_"), 0): !subst("@", !subst("static_", "", name),
          "`@` `=` custom<DynamicIndexList>($@, $static_@)"),
      true: !subst("@", name, "`@` `=` $@"));
}

// Derives an assembly format from an op's arguments: the tensors, the required
// attributes in order, the others in any order, and then the types.
class RLX_KeywordFormat<dag args> {
  defvar all = !range(!size(args));
  defvar keywords = !foreach(
      i, !filter(j, all, !isa<Attr>(!getdagarg<Constraint>(args, j))),
      RLX_Keyword<!getdagarg<Attr>(args, i), !getdagname(args, i)>);
  defvar required = !foreach(k, !filter(j, keywords, !not(j.isOptional)), k.format);
  defvar optional = !foreach(k, !filter(j, keywords, j.isOptional), k.format);
  defvar tensors = !foreach(
      i, !filter(j, all, !isa<ShapedContainerType>(!getdagarg<Constraint>(args, j))),
      "$" # !getdagname(args, i));
  defvar isFixed =
      !empty(!filter(i, all, !isa<Optional>(!getdagarg<Constraint>(args, i))));

  string format = !if(isFixed, !interleave(tensors, " `,` "), "operands") # " " #
      !interleave(required, " ") #
      !if(!empty(optional), "", " oilist(" # !interleave(optional, " | ") # ")") #
      " attr-dict `:` type(" #
      !if(isFixed, !interleave(tensors, ") `,` type("), "operands") #
      ") `->` type(results)";
}

// A tensor op in that format. It may have one optional operand.
class RLX_KeywordOp<string mnemonic, dag args,
                    dag outputs = (outs RLX_FloatTensor:$result),
                    list<Trait> traits = []> : RLX_TensorOp<mnemonic, traits> {
  let arguments = args;
  let results = outputs;
  let assemblyFormat = RLX_KeywordFormat<args>.format;
}

// An enumeration whose cases are spelled in snake case in the IR and in camel
// case in C++. Bytecode stores a case's position, so new cases go at the end.
class RLX_Enum<string name, string summary, list<list<string>> cases>
    : I32EnumAttr<name, summary,
        !foreach(i, !range(cases),
                 I32EnumAttrCase<cases[i][0], i, cases[i][1]>)> {
  let cppNamespace = "::mlir::rlx";
}

#endif // RLX_DIALECT_RLX_IR_RLXBASE_TD
