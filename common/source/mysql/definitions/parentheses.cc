#include "common/source/mysql/definitions/parentheses.h"

#include <algorithm>
#include <utility>

namespace reckon::mysql {
namespace {

using sql::At;
using sql::Token;
using sql::TokenSpan;

// How tightly a token binds its neighbours, from the loosest.
enum class Binding {
  // It makes a group a list or a query, which needs its parentheses.
  kList,
  // An expression begins or ends here.
  kBoundary,
  // An operator whose place among the others is not relied on.
  kUnknown,
  kOr,
  kAnd,
  kComparison,
  kSum,
  kProduct,
  // A name or a value. Before a group it is a function, or a keyword such as IN.
  kOperand,
};

Binding BindingOf(const Token& token) {
  if (token.IsAnyOf({",", "SELECT", "JOIN"})) return Binding::kList;
  if (token.IsAnyOf({"", "(", ")", "WHERE", "ON", "HAVING", "WHEN", "THEN", "ELSE", "END", "AS",
                     "FROM", "GROUP", "ORDER", "LIMIT", "UNION", "DEFAULT"}))
    return Binding::kBoundary;
  if (token.Is("OR")) return Binding::kOr;
  if (token.Is("AND")) return Binding::kAnd;
  if (token.IsAnyOf({"=", "<", ">", "IS", "LIKE", "IN", "BETWEEN"})) return Binding::kComparison;
  if (token.IsAnyOf({"+", "-"})) return Binding::kSum;
  if (token.IsAnyOf({"*", "/", "%", "DIV"})) return Binding::kProduct;
  const bool is_operator = (token.kind == Token::Kind::kSymbol && !token.Is(".")) ||
                           token.IsAnyOf({"NOT", "XOR", "COLLATE", "BINARY", "INTERVAL", "REGEXP",
                                          "RLIKE", "SOUNDS", "MEMBER", "ESCAPE"});
  return is_operator ? Binding::kUnknown : Binding::kOperand;
}

// The loosest binding among the group's own tokens.
Binding LoosestIn(TokenSpan inside) {
  Binding loosest = Binding::kOperand;
  bool in_between = false;
  for (size_t i = 0; i < inside.size(); i = sql::After(inside, i)) {
    const Token& token = inside[i];
    const bool is_part_of_comparison =
        (token.Is("AND") && std::exchange(in_between, false)) ||
        (token.Is("NOT") &&
         (At(inside, i - 1).Is("IS") || At(inside, i + 1).IsAnyOf({"IN", "LIKE", "BETWEEN"})));
    in_between = in_between || token.Is("BETWEEN");
    const Binding binding = is_part_of_comparison ? Binding::kComparison : BindingOf(token);
    if (binding != Binding::kBoundary) loosest = std::min(loosest, binding);
  }
  return loosest;
}

// Whether the AND at `place` is that of a BETWEEN.
bool EndsBetween(TokenSpan tokens, size_t place) {
  for (int depth = 0; place-- > 0 && depth >= 0;) {
    depth += static_cast<int>(tokens[place].Is(")")) - static_cast<int>(tokens[place].Is("("));
    if (depth == 0 && tokens[place].IsAnyOf({"AND", "BETWEEN"})) return tokens[place].Is("BETWEEN");
  }
  return false;
}

bool IsNeedless(TokenSpan tokens, size_t open, size_t end) {
  const Binding inner = LoosestIn(tokens.subspan(open + 1, end - open - 2));
  if (inner == Binding::kList || At(tokens, open - 1).Is("IN")) return false;
  const auto beside = [&](size_t place) {
    const Binding binding = std::max(BindingOf(At(tokens, place)), Binding::kBoundary);
    const bool is_unsure =
        binding == Binding::kUnknown || (binding == Binding::kAnd && EndsBetween(tokens, place));
    return is_unsure ? Binding::kOperand : binding;
  };
  // After a whole expression, a word such as NOT NULL begins the column's next clause.
  const bool is_default = At(tokens, open - 1).Is("DEFAULT");
  const Binding right = is_default ? Binding::kBoundary : beside(end);
  // Operators of one kind apply from the left.
  return inner > beside(open - 1) && right != Binding::kOperand &&
         (inner > right || (inner == right && inner != Binding::kComparison));
}

}  // namespace

void DropNeedlessParentheses(sql::Tokens& tokens) {
  for (size_t open = 0; open < tokens.size();) {
    const size_t end = sql::After(tokens, open);
    if (tokens[open].Is("(") && end > open + 2 && IsNeedless(tokens, open, end)) {
      sql::Replace(tokens, end - 1, 1);
      sql::Replace(tokens, open, 1);
    } else {
      ++open;
    }
  }
}

}  // namespace reckon::mysql
