import "./workbench/composer.js";
import "./workbench/rename.js";
import "./workbench/setup.js";
