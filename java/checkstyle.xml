<?xml version="1.0"?>
<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN"
    "https://checkstyle.org/dtds/configuration_1_3.dtd">
<!-- Likely bugs, names and documentation. Layout is left to google-java-format. -->
<module name="Checker">
  <module name="TreeWalker">
    <module name="AvoidStarImport"/>
    <module name="RedundantImport"/>
    <module name="UnusedImports"/>

    <module name="DefaultComesLast"/>
    <module name="EmptyCatchBlock"/>
    <module name="EmptyStatement"/>
    <module name="EqualsHashCode"/>
    <module name="FallThrough"/>
    <module name="MissingSwitchDefault"/>
    <module name="NeedBraces"/>
    <module name="NoFinalizer"/>
    <module name="OneTopLevelClass"/>
    <module name="SimplifyBooleanExpression"/>
    <module name="SimplifyBooleanReturn"/>
    <module name="StringLiteralEquality"/>
    <module name="UnusedLocalVariable"/>

    <module name="ConstantName"/>
    <module name="LocalVariableName"/>
    <module name="MemberName"/>
    <module name="MethodName"/>
    <module name="ModifierOrder"/>
    <module name="ParameterName"/>
    <module name="TypeName"/>
    <module name="UpperEll"/>

    <module name="InvalidJavadocPosition"/>
    <module name="MissingJavadocType"/>
    <module name="MissingJavadocMethod">
      <property name="id" value="publicMethodsAreDocumented"/>
    </module>

    <!-- Its methods carry the names of the C functions. -->
    <module name="SuppressionXpathSingleFilter">
      <property name="files" value="CFunctions\.java"/>
      <property name="checks" value="MethodName"/>
    </module>
    <module name="SuppressionXpathSingleFilter">
      <property name="files" value="[\\/](samples|tests|src[\\/]test)[\\/]"/>
      <property name="id" value="publicMethodsAreDocumented"/>
    </module>
  </module>
</module>
