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

  <artifactId>tenon-core</artifactId>
  <name>Tenon core</name>
  <description>Tenon's native library, its loader and a typed array API</description>

  <properties>
    <module.name>dev.tenon</module.name>
    <tenon.native.dir>${project.basedir}/../../build/lib</tenon.native.dir>
    <tenon.libraries.dir>${project.basedir}/../../build/package/libraries</tenon.libraries.dir>
    <native.platform>linux-${os.arch}</native.platform>
    <jna.version>5.17.0</jna.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>net.java.dev.jna</groupId>
      <artifactId>jna</artifactId>
      <version>${jna.version}</version>
    </dependency>
  </dependencies>

  <profiles>
    <profile>
      <id>on-apple-silicon</id>
      <activation>
        <os>
          <family>mac</family>
          <arch>aarch64</arch>
        </os>
      </activation>
      <properties>
        <native.platform>mac-aarch64</native.platform>
      </properties>
    </profile>
    <profile>
      <id>on-intel-mac</id>
      <activation>
        <os>
          <family>mac</family>
          <arch>x86_64</arch>
        </os>
      </activation>
      <properties>
        <native.platform>mac-amd64</native.platform>
      </properties>
    </profile>
    <profile>
      <id>on-alpine</id>
      <activation>
        <file>
          <exists>/etc/alpine-release</exists>
        </file>
      </activation>
      <properties>
        <native.platform>linux-musl-${os.arch}</native.platform>
      </properties>
    </profile>
  </profiles>

  <build>
    <resources>
      <resource>
        <directory>${tenon.libraries.dir}</directory>
        <targetPath>dev/tenon/lib</targetPath>
      </resource>
      <!-- This machine's own build comes later, and so replaces the packaged one. -->
      <resource>
        <directory>${tenon.native.dir}</directory>
        <targetPath>dev/tenon/lib/${native.platform}</targetPath>
        <includes>
          <include>libtenon.so</include>
          <include>libtenon.dylib</include>
        </includes>
      </resource>
      <resource>
        <directory>${project.basedir}/../..</directory>
        <targetPath>META-INF</targetPath>
        <includes>
          <include>LICENSE</include>
          <include>NOTICE</include>
          <include>licenses/*</include>
        </includes>
      </resource>
    </resources>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <archive>
            <manifestEntries>
              <Main-Class>dev.tenon.Launcher</Main-Class>
              <JNA-Version>${jna.version}</JNA-Version>
              <Enable-Native-Access>ALL-UNNAMED</Enable-Native-Access>
            </manifestEntries>
          </archive>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <configuration>
          <!-- A library from another tenon.native.dir may be older than the last one copied. -->
          <overwrite>true</overwrite>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
