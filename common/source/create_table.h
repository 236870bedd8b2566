// Takes apart the CREATE TABLE statement of an engine whose catalog keeps or prints one. No I/O.
#pragma once

#include <absl/functional/function_ref.h>

#include <string>
#include <vector>

#include "common/source/sql_tokens.h"
#include "reckon/v1/catalog.pb.h"

namespace reckon::sql {

// A column, an index or a constraint. A constraint that is written as part of a column becomes an
// element of its own, in the form that it would have on the table.
struct TableElement {
  // As in catalog_reader.h.
  std::string kind;
  // Empty if the statement gives it none.
  std::string name;
  // Without the name.
  Tokens body;
  // For a constraint that was written as part of a column.
  std::string column;
};

struct CreateTable {
  std::vector<TableElement> elements;
  // What follows the list of elements.
  Tokens options;
};

// With `has_inline_indexes`, an item that begins with a word is never a column, since the server
// quotes each name.
CreateTable ParseCreateTable(TokenSpan statement, bool has_inline_indexes);

// Sets the meaning of a primary key, a unique index of whole columns, or a foreign key. `label_of`
// takes the name of a parent table.
void SetMeaning(TokenSpan body, absl::FunctionRef<std::string(const std::string&)> label_of,
                v1::Definition& definition);

}  // namespace reckon::sql
