# shellcheck shell=bash
# Sourced by ./run: the check of Tenon in shaded jars, Spring Boot, the module path and Tomcat.

test_hosts() {
  need engine java python
  exclusively build_classpath
  TENON_JARS=${jars:?} python3 "${root:?}/tests/hosts/test_hosts.py" -v
}
