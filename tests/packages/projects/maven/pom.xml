<?xml version="1.0" encoding="UTF-8"?>
<!-- A user's project with one Tenon dependency. The test gives it the sources of samples/java. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId>
  <artifactId>digits</artifactId>
  <version>1</version>

  <properties>
    <maven.compiler.source>11</maven.compiler.source>
    <maven.compiler.target>11</maven.compiler.target>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.tenon</groupId>
      <artifactId>tenon-djl</artifactId>
      <version>0.2.0</version>
    </dependency>
  </dependencies>
</project>
