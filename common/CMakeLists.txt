# In order of dependency: a folder uses only those above it.

reckon_library(base
  SOURCES base/*.cc
  USES absl::status absl::statusor absl::strings absl::synchronization absl::time fmt::fmt
       OpenSSL::Crypto PkgConfig::simdjson PkgConfig::utf8proc PkgConfig::xxhash Threads::Threads)
target_compile_definitions(reckon_base PUBLIC OPENSSL_SUPPRESS_DEPRECATED)
set_source_files_properties(base/version.cc PROPERTIES
  COMPILE_DEFINITIONS RECKON_VERSION="${PROJECT_VERSION}")

reckon_library(row
  SOURCES row/*.cc
  USES reckon_base)
target_link_libraries(reckon_row PRIVATE dragonbox::dragonbox)
# Inlined, a hash of 24 bytes takes a few instructions.
target_compile_definitions(reckon_row PUBLIC XXH_INLINE_ALL)

reckon_library(sketch
  SOURCES sketch/*.cc
  USES reckon_row PkgConfig::highway)

reckon_library(protocol
  SOURCES protocol/*.cc
  USES reckon_sketch reckon_messages)

reckon_library(source
  SOURCES source/*.cc source/*/*.cc source/*/*/*.cc
  USES reckon_messages reckon_row absl::flat_hash_map absl::flat_hash_set PkgConfig::highway
       PkgConfig::isal PkgConfig::mariadb PkgConfig::libzstd PostgreSQL::PostgreSQL SQLite::SQLite3
       ZLIB::ZLIB)

reckon_library(index
  SOURCES index/*.cc
  USES reckon_protocol)

reckon_library(report
  SOURCES report/*.cc
  USES reckon_index reckon_source)

reckon_library(compare
  SOURCES compare/*.cc
  USES reckon_report)

reckon_library(catalog
  SOURCES catalog/*.cc
  USES reckon_report)

reckon_library(table
  SOURCES table/*.cc
  USES reckon_compare absl::flat_hash_map)

reckon_library(repair
  SOURCES repair/*.cc
  USES reckon_catalog reckon_table)

reckon_library(net
  SOURCES net/*.cc
  USES reckon_protocol reckon_services)

reckon_library(config
  SOURCES config/*.cc
  USES reckon_net reckon_table tomlplusplus::tomlplusplus)
