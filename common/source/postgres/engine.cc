#include "common/source/engines.h"
#include "common/source/postgres/postgres_database.h"
#include "common/source/postgres/postgres_writer.h"

namespace reckon {
namespace {

bool Takes(std::string_view url) {
  return url.starts_with("postgresql://") || url.starts_with("postgres://");
}

}  // namespace

constinit const Engine kPostgresEngine = {
    .takes = Takes,
    .open = OpenPostgres,
    .open_writer = OpenPostgresWriter,
    .has_schemas = true,
    .can_follow = true,
};

}  // namespace reckon
