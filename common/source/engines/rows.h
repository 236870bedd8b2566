// The rows of the table of engines. Each is defined in the file of this folder that has its name.
#pragma once

#include "common/source/engine.h"

namespace reckon {

extern const Engine kFileEngine;
extern const Engine kMysqlEngine;
extern const Engine kPostgresEngine;
extern const Engine kSqliteEngine;

}  // namespace reckon
