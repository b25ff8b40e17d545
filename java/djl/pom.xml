<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.tenon</groupId>
    <artifactId>tenon-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>tenon-djl</artifactId>
  <name>Tenon engine for DJL</name>
  <description>A Deep Java Library engine that trains and predicts on Tenon</description>

  <properties>
    <module.name>dev.tenon.djl</module.name>
    <djl.version>0.40.0</djl.version>
    <djl.oldest.version>0.36.0</djl.oldest.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.tenon</groupId>
      <artifactId>tenon-core</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>ai.djl</groupId>
      <artifactId>api</artifactId>
      <version>${djl.version}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-nop</artifactId>
      <version>2.0.17</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <resources>
      <resource>
        <directory>src/main/resources</directory>
      </resource>
      <resource>
        <directory>${project.basedir}/../..</directory>
        <targetPath>META-INF</targetPath>
        <includes>
          <include>LICENSE</include>
        </includes>
      </resource>
    </resources>
    <plugins>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <!-- The tests are too short to repay the optimising compiler. -->
          <argLine>-XX:TieredStopAtLevel=1</argLine>
          <systemPropertyVariables>
            <expected.djl.version>${djl.version}</expected.djl.version>
          </systemPropertyVariables>
        </configuration>
        <executions>
          <!-- The same classes again, not recompiled, on the oldest DJL that they support. -->
          <execution>
            <id>oldest-djl</id>
            <goals>
              <goal>test</goal>
            </goals>
            <configuration>
              <reportNameSuffix>oldest-djl</reportNameSuffix>
              <excludedGroups>long</excludedGroups>
              <classpathDependencyExcludes>
                <exclude>ai.djl:api</exclude>
              </classpathDependencyExcludes>
              <additionalClasspathDependencies>
                <dependency>
                  <groupId>ai.djl</groupId>
                  <artifactId>api</artifactId>
                  <version>${djl.oldest.version}</version>
                </dependency>
              </additionalClasspathDependencies>
              <systemPropertyVariables>
                <expected.djl.version>${djl.oldest.version}</expected.djl.version>
              </systemPropertyVariables>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <executions>
          <execution>
            <id>third-party-classpath</id>
            <phase>package</phase>
            <goals>
              <goal>build-classpath</goal>
            </goals>
            <configuration>
              <includeScope>runtime</includeScope>
              <excludeGroupIds>dev.tenon</excludeGroupIds>
              <outputFile>${project.build.directory}/classpath.txt</outputFile>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
