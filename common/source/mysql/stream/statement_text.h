// What the text of a logged statement says about its effect. No I/O.
#pragma once

#include "common/source/mysql/stream/log_entry.h"
#include "common/source/mysql/stream/logged_table.h"

namespace reckon::mysql {

enum class Verb {
  kBegin,
  kCommit,
  kRollback,
  kRollbackToSavepoint,
  kXaStart,
  kXaCommit,
  kXaRollback,
  // It cannot change a row of a user's table.
  kHarmless,
  kDefinition,
  // Also any statement that is not known to be one of the others.
  kWrite,
};

Verb VerbOf(std::string_view statement);

// An XA transaction's id, as both servers print it in the log.
std::string FormatXid(std::string_view global_id, std::string_view branch, uint32_t format);

// The id in an XA COMMIT or XA ROLLBACK, spelled as FormatXid() spells it.
std::string XidIn(std::string_view statement);

// Whether any word of it could be this table's name, or it drops the table's database. Always true
// for a statement of unknown effect.
bool MayName(const LoggedStatement& statement, const QualifiedName& table);

}  // namespace reckon::mysql
