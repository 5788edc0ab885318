# Stands in for the project when a test makes a wheel, and installs from a finished build instead of compiling again.
cmake_minimum_required(VERSION 3.25)
project(prebuilt NONE)

install(CODE "include(\"${FINISHED_BUILD}/cmake_install.cmake\")" ALL_COMPONENTS)
