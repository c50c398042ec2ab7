add_subdirectory(lifecycle)
add_subdirectory(summerwind)
