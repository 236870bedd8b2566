reckon_library(client
  SOURCES *.cc diff/*.cc output/*.cc repair/*.cc
  EXCEPT main.cc diff/command_line.cc repair/command_line.cc
  USES reckon_compare reckon_config reckon_table)

add_executable(reckon main.cc diff/command_line.cc repair/command_line.cc)
target_link_libraries(reckon PRIVATE reckon_client CLI11::CLI11)
